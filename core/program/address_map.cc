#include "core/program/address_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_map.h"
#include "core/base/bits.h"

namespace typesight {
namespace {

// What a mapping of a binary's code can cover, in whole pages.
struct CodePages {
  AddressRange addresses = {UINT64_MAX, 0};
  AddressRange offsets = {UINT64_MAX, 0};
};

CodePages CodePagesOf(const Image& image, const MappedRegions::Region& mapping) {
  // Other CPUs have pages of up to 64 KiB, and the mapping is aligned to whichever it was.
  const uint64_t bounds = mapping.range.begin | mapping.range.end | Raw(mapping.file_offset);
  const uint64_t page = image.traits().cpu == Cpu::kX86_64
                            ? 4096
                            : uint64_t{1} << std::clamp(std::countr_zero(bounds), 12, 16);
  const auto extend = [&](AddressRange& pages, uint64_t start, uint64_t size) {
    pages = {std::min(pages.begin, start / page * page),
             std::max(pages.end, AlignUp(start + size, page))};
  };
  CodePages pages;
  for (const Segment& segment : image.segments) {
    if (segment.is_executable == 0) continue;
    extend(pages.addresses, segment.address, segment.file_size);
    extend(pages.offsets, Raw(segment.file_offset), segment.file_size);
  }
  return pages;
}

}  // namespace

class AddressMap::Builder {
 public:
  Builder(const Image& image, std::vector<Piece>& pieces) : image_(image), pieces_(pieces) {}

  absl::Status operator()(const LoadBias& form) {
    const Section* text = image_.traits().is_relocatable ? image_.SectionAt(kModuleBase) : nullptr;
    if (text == nullptr) return Slide(form.bias);
    Add(form.bias, text->range.size(), kModuleBase);
    // The addresses that we gave to a module's symbols stand for themselves.
    if (form.bias == 0) pieces_.push_back({kModuleBase, UINT64_MAX, kModuleBase});
    return absl::OkStatus();
  }

  absl::Status operator()(const FileOffsets& form) {
    if (form.mapping && !image_.segments.empty() && !image_.traits().is_relocatable &&
        !image_.traits().is_kernel) {
      const auto& [range, file_offset] = *form.mapping;
      const uint64_t offset = Raw(file_offset);
      const CodePages code = CodePagesOf(image_, *form.mapping);
      const auto fits = [size = range.end == 0 ? 0 : range.size()](AddressRange pages,
                                                                   uint64_t start) {
        return pages.Contains(start) && size <= pages.end - start;
      };
      // Such a program runs at its own addresses, wherever a copy of it has the code.
      if (image_.traits().has_fixed_address && fits(code.addresses, range.begin)) {
        return Slide(offset - range.begin);
      }
      // A loader first maps the whole span from offset 0, and then the segments over it.
      if (offset != 0 && (!fits(code.offsets, offset) || IsInFixedImage(range.begin))) {
        return absl::InvalidArgumentError(fmt::format(
            "the file that ran was laid out differently: its mapping at {:#x}, from offset {:#x}, "
            "does not fit this one's code",
            range.begin, offset));
      }
    }
    return (*this)(MappedRegions{{{.range = {0, UINT64_MAX}}}});
  }

  // Only the file offset ties a region to a segment. lld packs segments, so a region may start
  // with the end of another segment, and its start says nothing about the bias.
  absl::Status operator()(const MappedRegions& form) {
    if (image_.segments.empty()) {
      return absl::FailedPreconditionError(
          "file offsets and mappings need the executable, and there is only a debug file");
    }
    for (const auto& [range, file_offset] : form.regions) {
      if (range.begin >= range.end) {
        return absl::InvalidArgumentError(
            fmt::format("the mapping at {:#x} does not end after its start", range.begin));
      }
      const uint64_t offset = Raw(file_offset);
      for (const Segment& segment : image_.segments) {
        const uint64_t start = std::max(offset, Raw(segment.file_offset));
        const uint64_t into_region = start - offset;
        const uint64_t into_segment = start - Raw(segment.file_offset);
        if (into_region >= range.size() || into_segment >= segment.file_size) continue;
        Add(range.begin + into_region,
            std::min(range.size() - into_region, segment.file_size - into_segment),
            segment.address + into_segment);
      }
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const SlidSymbol& form) {
    const std::optional<Address> address = image_.AddressOf(form.symbol.name);
    if (!address || image_.traits().is_relocatable) {
      return absl::InvalidArgumentError(
          address ? "a kernel module's sections move apart: give their addresses"
                  : fmt::format("the binary has no one symbol named {}", form.symbol.name));
    }
    return Slide(form.symbol.address - *address);
  }

  // The kernel also lists sections that are empty in the file, which are passed over.
  absl::Status operator()(const PlacedSections& form) {
    if (!image_.traits().is_relocatable) {
      return absl::InvalidArgumentError(
          "section addresses are for kernel modules, and this is none");
    }
    for (const auto& [name, address] : form.sections) {
      const std::optional<Address> start = image_.AddressOf(name);
      const Section* section = start ? image_.SectionAt(*start) : nullptr;
      if (section != nullptr && section->range.begin == *start) {
        Add(address, section->range.size(), *start);
      }
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const ModuleBase& form) {
    if (!image_.traits().is_relocatable) {
      return absl::InvalidArgumentError("a module's base is for kernel modules, and this is none");
    }
    for (const auto& [range, distance] : image_.module_code) {
      Add(form.address + distance, range.size(), range.begin);
    }
    return absl::OkStatus();
  }

 private:
  bool IsInFixedImage(Address address) const {
    return image_.traits().has_fixed_address &&
           std::ranges::any_of(image_.segments, [&](const Segment& segment) {
             return address - segment.address < segment.file_size;
           });
  }

  void Add(uint64_t first, uint64_t size, Address target) {
    pieces_.push_back({first, first + std::min(size - 1, ~first), target});
  }

  // A bias may be negative, so addresses wrap around.
  absl::Status Slide(uint64_t bias) {
    pieces_.push_back({.target = -bias});
    return absl::OkStatus();
  }

  const Image& image_;
  std::vector<Piece>& pieces_;
};

absl::StatusOr<AddressMap> AddressMap::For(const Image& image, const AddressForm& form) {
  AddressMap map;
  std::vector<Piece>& pieces = map.pieces_;
  if (absl::Status status = std::visit(Builder(image, pieces), form); !status.ok()) return status;
  std::ranges::sort(pieces, {}, &Piece::first);
  pieces.erase(std::unique(pieces.begin(), pieces.end()), pieces.end());
  const auto overlap = std::ranges::adjacent_find(
      pieces, [](const Piece& lower, const Piece& upper) { return upper.first <= lower.last; });
  if (overlap != pieces.end()) {
    return absl::InvalidArgumentError(
        fmt::format("two parts of the binary are said to be at {:#x}", overlap[1].first));
  }
  absl::flat_hash_map<uint64_t, int> votes;
  int most = 0;
  for (const Piece& piece : pieces) {
    const uint64_t bias = piece.first - piece.target;
    if (++votes[bias] <= most) continue;
    ++most;
    map.common_bias_ = bias;
  }
  return map;
}

std::optional<Address> AddressMap::Translate(uint64_t given) const {
  const Piece* piece = LastAtOrBefore(pieces_, given, &Piece::first);
  if (piece == nullptr || given > piece->last) return std::nullopt;
  return piece->target + (given - piece->first);
}

std::optional<uint64_t> AddressMap::Express(Address address) const {
  if (Translate(address + common_bias_) == address) return address + common_bias_;
  for (const Piece& piece : pieces_) {
    const uint64_t offset = address - piece.target;
    if (offset <= piece.last - piece.first) return piece.first + offset;
  }
  return std::nullopt;
}

}  // namespace typesight
