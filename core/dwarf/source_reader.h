#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/dwarf/line_program.h"
#include "core/program/image.h"
#include "core/program/source_table_builder.h"

namespace typesight {

// Joins each unit's line table with the functions and inlined calls that the walk over its DIEs
// reports, and adds the result to a part.
class SourceReader {
 public:
  // Stands for a function or an inlined call of the current unit.
  using Subroutine = uint32_t;

  SourceReader(const Image& image, const LineSections& sections, SourcePart& part)
      : image_(image), sections_(sections), part_(part) {}

  void BeginUnit(uint64_t line_offset, std::string_view directory);

  // `is_partial` says that the walk did not see the inlined calls.
  void EndUnit(bool is_partial);

  // Names are raw, and must last until EndUnit.
  Subroutine AddFunction(std::string_view name, uint32_t line,
                         std::span<const AddressRange> ranges);
  Subroutine AddCall(Subroutine caller, std::string_view callee, uint64_t file, uint32_t line,
                     uint32_t column, std::span<const AddressRange> ranges);

 private:
  struct Origin {
    std::string_view function;
    uint32_t call = 0;    // In the part.
    Subroutine root = 0;  // The function that it is, or was inlined into.
  };

  struct Entry {
    Address address = 0;
    uint32_t line = 0;  // Of its definition.
    Subroutine function = 0;
  };

  struct Extent {
    AddressRange range;
    Subroutine subroutine = 0;
  };

  Subroutine Add(Origin origin, std::span<const AddressRange> ranges);
  StringId Intern(std::string_view name) { return part_.names.Intern(name); }
  StringId FileNamed(uint64_t file);
  void DropFoldedFunctions();
  void FlattenExtents();
  void AddSequence(std::span<const LineRow> rows, bool is_partial);
  SourcePart::Run RunFrom(Address begin, Address limit);
  void AddRows(SourcePart::Run& run, std::span<const LineRow> rows);
  std::vector<Extent>::const_iterator FirstExtentEndingAfter(Address address) const;

  const Image& image_;
  const LineSections sections_;
  SourcePart& part_;

  std::optional<LineProgram> lines_;
  std::vector<std::optional<StringId>> files_;
  std::vector<Origin> subroutines_;
  std::vector<Extent> extents_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<const char*, StringId> callees_;  // C++ names are slow to hash.
};

}  // namespace typesight
