#include "core/elf/kernel_tables.h"

#include <algorithm>
#include <optional>

namespace typesight {
namespace {

// Every entry starts with an instruction and a destination. What follows, and whether they are
// absolute or 32-bit distances from the field, depends on the CPU and the kernel's version.
struct EntryFormat {
  size_t size;
  bool is_absolute;
};

// Empty unless each address is code, which is how the right format is recognised.
std::optional<std::vector<HiddenEdge>> DecodeEntries(Bytes table, Address start, EntryFormat format,
                                                     const Image& image) {
  if (table.size() % format.size != 0) return std::nullopt;
  std::vector<HiddenEdge> edges;
  for (size_t at = 0; at < table.size(); at += format.size) {
    ByteReader entry(table.subspan(at));
    const auto field = [&](size_t position) -> Address {
      if (format.is_absolute) return entry.Fixed<uint64_t>();
      return start + at + position * sizeof(int32_t) + entry.Fixed<int32_t>();
    };
    const HiddenEdge edge = {field(0), field(1), 1, HiddenEdge::Kind::kPatch};
    if (!image.IsCode(edge.begin) || !image.IsCode(edge.destination)) return std::nullopt;
    edges.push_back(edge);
  }
  return edges;
}

}  // namespace

std::vector<HiddenEdge> ReadPatchSites(const ElfFile& file, const Image& image) {
  std::vector<HiddenEdge> edges;
  const auto read = [&](const std::string& name, std::initializer_list<EntryFormat> formats) {
    const ElfSection* section = file.Section(name);
    const AddressRange range = section != nullptr
                                   ? section->range()
                                   : image.RangeBetween("__start_" + name, "__stop_" + name);
    const Bytes table = ByteReader(file.BytesAt(range.begin)).Take(range.size());
    for (const EntryFormat format : formats) {
      if (const auto decoded = DecodeEntries(table, range.begin, format, image)) {
        edges.insert(edges.end(), decoded->begin(), decoded->end());
        return;
      }
    }
  };
  read("__jump_table", {{16, false}, {24, true}});
  read("__ex_table", {{8, false}, {12, false}, {16, true}});
  std::ranges::stable_sort(edges, {}, &HiddenEdge::begin);
  return edges;
}

}  // namespace typesight
