#include "core/dwarf/frames.h"

#include <elfutils/libdw.h>

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/dwarf/cfa_machine.h"
#include "core/dwarf/encoded_reader.h"

namespace typesight {
namespace {

// What the entries of one CIE share.
struct CommonEntry {
  CfaMachine initial_state;
  uint8_t address_encoding;
  uint8_t lsda_encoding;
  bool has_augmentation;
};

// One FDE's code, and its part of FrameReader::rules_.
struct DescribedCode {
  AddressRange code;
  size_t first_rule;
  size_t end_rule;
};

CommonEntry ParseCommonEntry(const Dwarf_CIE& cie, Cpu cpu) {
  uint8_t address_encoding = DW_EH_PE_absptr;
  uint8_t lsda_encoding = DW_EH_PE_omit;
  const std::string_view augmentation = cie.augmentation;
  EncodedReader data({cie.augmentation_data, cie.augmentation_data_size}, 0);
  for (const char letter : augmentation) {
    if (letter == 'R') address_encoding = data.Fixed<uint8_t>();
    if (letter == 'L') lsda_encoding = data.Fixed<uint8_t>();
    if (letter == 'P') data.Number(data.Fixed<uint8_t>());
  }
  CfaMachine machine(cie, address_encoding, FramePointerOf(cpu));
  std::vector<FrameRule> unused;
  machine.Run({{cie.initial_instructions, cie.initial_instructions_end}, 0}, {0, 1}, unused);
  return {machine, address_encoding, lsda_encoding, augmentation.starts_with('z')};
}

class FrameReader {
 public:
  FrameReader(const ElfFile& file, const Image& image)
      : file_(file),
        image_(image),
        edges_(image.hidden_edges.Whole().begin(), image.hidden_edges.Whole().end()) {}

  void ReadSection(Bytes contents, Address address, bool is_eh_frame) {
    Elf_Data data = {.d_buf = const_cast<uint8_t*>(contents.data()), .d_size = contents.size()};
    const auto read = [&](Dwarf_Off offset, Dwarf_Off& next, Dwarf_CFI_Entry& entry) {
      return offset < contents.size() &&
             dwarf_next_cfi(file_.header().e_ident, &data, is_eh_frame, offset, &next, &entry) == 0;
    };
    absl::flat_hash_map<Dwarf_Off, CommonEntry> common_entries;
    for (Dwarf_Off offset = 0, next = 0; offset < contents.size(); offset = next) {
      Dwarf_CFI_Entry entry;
      const bool is_valid = read(offset, next, entry);
      if (next <= offset) break;
      if (!is_valid || dwarf_cfi_cie_p(&entry)) continue;
      auto common = common_entries.find(entry.fde.CIE_pointer);
      if (common == common_entries.end()) {
        Dwarf_CFI_Entry cie;
        Dwarf_Off unused = 0;
        if (!read(entry.fde.CIE_pointer, unused, cie) || !dwarf_cfi_cie_p(&cie)) continue;
        common = common_entries
                     .emplace(entry.fde.CIE_pointer, ParseCommonEntry(cie.cie, image_.traits().cpu))
                     .first;
      }
      ReadEntry(common->second,
                {{entry.fde.start, entry.fde.end}, address + (entry.fde.start - contents.data())});
    }
  }

  // Where two entries overlap, the one that starts first or was read first holds.
  std::vector<FrameRule> MergedRules() {
    std::ranges::stable_sort(described_, {}, [](const auto& each) { return each.code.begin; });
    std::vector<FrameRule> merged;
    merged.reserve(rules_.size() + described_.size());
    const auto append = [&](const FrameRule& rule) {
      if (!merged.empty() && merged.back().begin == rule.begin) merged.pop_back();
      FrameRule last = merged.empty() ? rule : merged.back();
      last.begin = rule.begin;
      if (merged.empty() || last != rule) merged.push_back(rule);
    };
    Address done_until = 0;
    for (const DescribedCode& each : described_) {
      if (each.code.begin < done_until) continue;
      std::for_each(rules_.begin() + each.first_rule, rules_.begin() + each.end_rule, append);
      append({each.code.end});
      done_until = each.code.end;
    }
    return merged;
  }

  std::vector<HiddenEdge> SortedEdges() {
    std::ranges::stable_sort(edges_, {}, &HiddenEdge::begin);
    return std::move(edges_);
  }

 private:
  void ReadEntry(const CommonEntry& common, EncodedReader entry) {
    const Address begin = entry.Pointer(common.address_encoding);
    const AddressRange code = {begin, begin + entry.Number(common.address_encoding)};
    if (code.end <= code.begin || !image_.IsCode(begin)) return;
    if (common.has_augmentation) {
      const uint64_t size = entry.Unsigned();
      const Address address = entry.address();
      const Address lsda = EncodedReader(entry.Take(size), address).Pointer(common.lsda_encoding);
      if (lsda != 0) ReadLandingPads({file_.BytesAt(lsda), lsda}, code);
    }
    const size_t first_rule = rules_.size();
    CfaMachine(common.initial_state).Run(entry, code, rules_);
    described_.push_back({code, first_rule, rules_.size()});
  }

  // The call-site table at the start of a language-specific data area, as in the Itanium C++ ABI.
  void ReadLandingPads(EncodedReader lsda, AddressRange code) {
    const auto base_encoding = lsda.Fixed<uint8_t>();
    const Address base = base_encoding == DW_EH_PE_omit ? code.begin : lsda.Pointer(base_encoding);
    if (lsda.Fixed<uint8_t>() != DW_EH_PE_omit) lsda.Unsigned();  // Where the caught types are.
    const auto encoding = lsda.Fixed<uint8_t>();
    EncodedReader sites(lsda.Take(lsda.Unsigned()), 0);
    for (Address next = code.begin; !sites.done();) {
      const Address begin = code.begin + sites.Number(encoding);
      const uint64_t length = sites.Number(encoding);
      const uint64_t pad = sites.Number(encoding);
      sites.Unsigned();  // What is done there.
      // With basic-block sections, the table runs on into those of the function's other parts.
      if (sites.overran() || begin < next || !code.Contains(begin) || length > code.end - begin) {
        return;
      }
      next = begin + std::max<uint64_t>(length, 1);
      if (pad != 0 && image_.IsCode(base + pad)) {
        edges_.push_back({begin, base + pad, static_cast<uint32_t>(length)});
      }
    }
  }

  const ElfFile& file_;
  const Image& image_;
  std::vector<FrameRule> rules_;
  std::vector<DescribedCode> described_;
  std::vector<HiddenEdge> edges_;
};

}  // namespace

void ReadFrames(const Binary& binary, Image& image) {
  if (image.traits().cpu == Cpu::kUnsupported) return;
  FrameReader reader(binary.main_file(), image);
  if (const ElfSection* section = binary.main_file().Section(".eh_frame")) {
    reader.ReadSection(section->contents, section->header.sh_addr, /*is_eh_frame=*/true);
  }
  reader.ReadSection(DebugSection(binary.debug_file(), "frame"), 0, /*is_eh_frame=*/false);
  image.frame_rules = ColdTable(reader.MergedRules());
  image.hidden_edges = ColdTable(reader.SortedEdges());
}

}  // namespace typesight
