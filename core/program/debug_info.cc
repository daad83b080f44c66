#include "core/program/debug_info.h"

#include <algorithm>

namespace typesight {

const Function* DebugInfo::FunctionAt(Address address) const {
  const CodeRange* range = LastAtOrBefore(code_ranges, address, &CodeRange::begin);
  return range != nullptr && address - range->begin < range->size ? &(*this)[range->function]
                                                                  : nullptr;
}

const Function* DebugInfo::FunctionEnteredAt(Address entry) const {
  const auto found = std::ranges::lower_bound(functions, entry, {}, &Function::entry);
  return found != functions.end() && found->entry == entry ? &*found : nullptr;
}

const Global* DebugInfo::GlobalAt(Address address) const {
  const Global* global = LastAtOrBefore(globals.lazily(), address, &Global::address);
  return global != nullptr && address - global->address < std::max<uint64_t>(global->size, 1)
             ? global
             : nullptr;
}

std::vector<TypeId> DebugInfo::RecordsOf(UnitId unit) const {
  if (unit == UnitId::kNone) return {};
  const Extent extent = (*this)[unit].records;
  ByteReader in(packed_records.Slice(extent.start, extent.size));
  const uint64_t count = in.Unsigned();
  CheckSound(count <= extent.size);
  std::vector<TypeId> records(count);
  uint32_t id = 0;
  for (TypeId& record : records) record = static_cast<TypeId>(id += in.Unsigned());
  return records;
}

void DebugInfo::Unpack(const Function& function, FunctionInfo& info) const {
  if ((function.flags & Function::kDescribed) != 0) {
    info.Unpack(function.entry, packed_infos.Slice(function.info.start, function.info.size));
  } else {
    info.Clear();
  }
}

std::vector<AddressRange> DebugInfo::CodeOf(const Function& function,
                                            const FunctionInfo& info) const {
  std::vector<AddressRange> code;
  const auto add = [&](Address address) {
    const CodeRange* range = LastAtOrBefore(code_ranges, address, &CodeRange::begin);
    if (range != nullptr && (*this)[range->function].entry == function.entry) {
      code.push_back({range->begin, range->begin + range->size});
    }
  };
  add(function.entry);
  if (!info.scopes.empty()) {
    for (const AddressRange& range : info.RangesOf(info.scopes.front())) add(range.begin);
  }
  std::ranges::sort(code);
  code.erase(std::ranges::unique(code).begin(), code.end());
  return code;
}

}  // namespace typesight
