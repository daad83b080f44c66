#pragma once

#include <cstdint>

namespace typesight {

// An ELF virtual address: what the symbol table and DWARF speak of, before any load bias.
using Address = uint64_t;

// A position in a file. It converts to an address only through the program headers.
enum class FileOffset : uint64_t {};

// The half-open range [begin, end).
struct AddressRange {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return begin <= address && address < end; }
  uint64_t size() const { return end - begin; }
  auto operator<=>(const AddressRange&) const = default;
};

}  // namespace typesight
