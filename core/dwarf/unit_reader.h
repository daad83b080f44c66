#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/dwarf/die.h"
#include "core/dwarf/location_lists.h"
#include "core/dwarf/source_reader.h"
#include "core/dwarf/type_reader.h"
#include "core/program/debug_info_builder.h"
#include "core/program/image.h"

namespace typesight {

// Walks units once and adds their functions, scopes and variables to a part, and tells the source
// reader of their inlined calls. What cannot be read is left out, so damage costs only the DIEs
// that it touches.
class UnitReader {
 public:
  UnitReader(const Image& image, DebugInfoPart& part, SourceReader& source)
      : image_(image), part_(part), source_(source), types_(part.types, image.traits().cpu) {}

  // `dies` are the bytes from `skeleton` to the end of its unit. A unit that is not split is its
  // own skeleton. Returns false if some of its DIEs are damaged.
  bool Read(Dwarf_Die unit, Dwarf_Die skeleton, Bytes dies);

  // Must be called before the Dwarf is closed.
  void ForgetDies();

 private:
  // What a DIE says of itself, completed from the abstract DIEs that it refers to.
  struct Description {
    std::string_view linkage_name;        // The plain name where there is no other.
    std::string_view first_linkage_name;  // The same for all variants of a constructor.
    StringId name = StringId::kEmpty;
    TypeId type = TypeId::kVoid;  // Of a variable.
    Dwarf_Off first_origin = 0;   // The most abstract DIE, or 0 without one.
    uint32_t line = 0;            // Of a function.
    bool is_external = false;
    bool is_no_return = false;
  };

  // Where in a function the walk is. `function` is null outside of concrete ones.
  struct Place {
    FunctionInfo* function = nullptr;
    uint32_t scope = 0;
    SourceReader::Subroutine subroutine = 0;
    int depth = 0;
    bool is_local = false;
    bool borrows_scope = false;  // It is in an inlined call or a block that has no code of its own.
  };

  void CollectRecords();
  void ReadChildren(Dwarf_Die& parent, Place place);
  void ReadChild(Dwarf_Die& die, Place place);
  void ReadImport(Dwarf_Die& die, Place place);
  void ReadFunction(Dwarf_Die& die, Place place);
  void ReadFoldedFunction(Dwarf_Die& die, Attributes& attributes);
  void AddFunction(Dwarf_Die& die, Attributes& attributes, const Description& description,
                   FunctionInfo info, bool is_ghost);
  void ReadScope(Dwarf_Die& die, Place place);
  void ReadVariable(Dwarf_Die& die, Place place);
  void ReadCallSite(Dwarf_Die& die);
  void ReadDeclaration(Dwarf_Die& die, Attributes& attributes);

  Address ThreadLocalAddress(Address stated, std::string_view name) const;
  bool AddScope(Dwarf_Die& die, uint32_t parent, FunctionInfo& function) const;
  // Fills `locations_`.
  std::span<const Location> LocationsIn(Attributes& attributes, unsigned name);
  Description Describe(Attributes& attributes, bool is_variable, int depth = 0);

  const Image& image_;
  DebugInfoPart& part_;
  SourceReader& source_;
  TypeReader types_;
  UnitId unit_ = UnitId::kNone;
  const Language* language_ = nullptr;
  Dwarf_Die skeleton_ = {};
  uint64_t split_id_ = 0;  // Of the current unit, or 0 if it is whole.
  bool is_too_deep_ = false;
  bool is_damaged_ = false;
  const void* walked_to_ = nullptr;  // The end of the last list of children.
  absl::flat_hash_map<void*, Description> origins_;
  absl::flat_hash_map<void*, std::vector<TypeId>> imported_records_;
  absl::flat_hash_set<void*> visited_;      // Callees' declarations.
  absl::flat_hash_set<uint64_t> declared_;  // Hashes of names.
  std::optional<LocationLists> lists_;
  std::vector<Location> locations_;
};

}  // namespace typesight
