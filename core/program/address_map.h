// From addresses as profilers have them to the binary's own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "core/program/image.h"

namespace typesight {

// Run-time addresses that are `bias` above the virtual ones. In a kernel module, whose sections
// have no addresses, those are offsets in .text.
struct LoadBias {
  uint64_t bias = 0;
};

// Run-time addresses, with the lines of /proc/PID/maps that belong to the binary.
struct MappedRegions {
  struct Region {
    AddressRange range;
    FileOffset file_offset{};
  };
  std::vector<Region> regions;
};

struct FileOffsets {
  // The mapping of code that they were worked out from. Its range ends at 0 if that is not known.
  std::optional<MappedRegions::Region> mapping;
};

// Where a symbol or a section was at run time.
struct Landmark {
  std::string name;
  uint64_t address = 0;
};

// Run-time addresses that all moved as one symbol did: a kernel's _text or _stext under KASLR.
struct SlidSymbol {
  Landmark symbol;
};

// Run-time addresses in a kernel module, with the contents of /sys/module/NAME/sections.
struct PlacedSections {
  std::vector<Landmark> sections;
};

// Run-time addresses in a kernel module, with its address in /proc/modules.
struct ModuleBase {
  uint64_t address = 0;
};

// By default, addresses are virtual ones.
using AddressForm =
    std::variant<LoadBias, FileOffsets, MappedRegions, SlidSymbol, PlacedSections, ModuleBase>;

class AddressMap {
 public:
  // Fails with INVALID_ARGUMENT if the form contradicts itself or the binary, and with
  // FAILED_PRECONDITION if it needs the executable and there is only a debug file.
  static absl::StatusOr<AddressMap> For(const Image& image, const AddressForm& form);

  bool is_identity() const { return pieces_.size() == 1 && pieces_.front() == Piece(); }

  // Empty if it stands for no address of the binary.
  std::optional<Address> Translate(uint64_t given) const;

  // The other way round. Empty if the form does not cover the address.
  std::optional<uint64_t> Express(Address address) const;

 private:
  class Builder;

  // The addresses from `first` to `last` stand for those from `target` on.
  struct Piece {
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    Address target = 0;

    bool operator==(const Piece&) const = default;
  };

  std::vector<Piece> pieces_;  // By `first`.
  // A page that two segments share is mapped twice, and this tells the copy that runs.
  uint64_t common_bias_ = 0;
};

}  // namespace typesight
