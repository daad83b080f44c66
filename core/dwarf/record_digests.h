// Every C unit repeats the structs of its headers, and only their content says whether two are the
// same. Hashing the bytes of their DIEs is several times faster than reading them through libdw, so
// a struct is read only if its digest is new.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "core/base/byte_stream.h"

namespace typesight {

// Not thread-safe.
class RecordDigests {
 public:
  // `dies` are those of a unit, from its own DIE to its end. It may be empty.
  void BeginUnit(Dwarf_Die unit, Bytes dies);

  // Equal in two units of one file only if the records have the same members, of the same types. A
  // named record behind a pointer counts by its name. Empty if the record is not in this unit, or
  // refers to another.
  std::optional<uint64_t> Of(Dwarf_Die& record);

 private:
  // What libdw says of one abbreviation.
  struct Abbreviation {
    struct Attribute {
      unsigned name = 0;
      unsigned form = 0;
      int64_t implicit_value = 0;
    };

    int tag = 0;
    bool has_children = false;
    std::vector<Attribute> attributes;
  };

  uint64_t OfType(uint64_t offset, bool is_behind_pointer, int depth);
  uint64_t OfEntry(ByteReader& in, bool is_behind_pointer, int depth);
  uint64_t ValueOf(const Abbreviation::Attribute& attribute, ByteReader& in);
  const Abbreviation* AbbreviationAt(ByteReader& in);

  Dwarf_CU* cu_ = nullptr;
  Bytes unit_;  // From its header on.
  uint8_t offset_size_ = 4;
  bool has_failed_ = false;
  absl::node_hash_map<uint64_t, Abbreviation> abbreviations_;
  absl::flat_hash_map<uint64_t, uint64_t> digests_;  // By offset, and whether behind a pointer.
};

}  // namespace typesight
