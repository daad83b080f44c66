#include "core/program/debug_info_builder.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "absl/container/flat_hash_map.h"
#include "core/program/folding.h"

namespace typesight {
namespace {

// GCC and LLVM mark a copy of a function whose parameters they changed with such a suffix.
bool IsClone(std::string_view symbol) {
  return std::ranges::any_of(
      std::array{".isra", ".constprop", ".part", ".cold", ".argprom", ".argelim", ".specialized"},
      [&](std::string_view suffix) { return symbol.find(suffix) != std::string_view::npos; });
}

// Where in `packed` the bytes lie that `append` adds to it.
Extent ExtentOf(const std::vector<uint8_t>& packed, auto append) {
  const uint32_t start = packed.size();
  append();
  if (packed.size() > UINT32_MAX) throw std::length_error("the variables take over 4 GiB");
  return {start, static_cast<uint32_t>(packed.size() - start)};
}

// Where ranges overlap, the one that starts later has the rest of its own length.
std::vector<CodeRange> WithoutOverlaps(std::vector<CodeRange> ranges) {
  std::ranges::stable_sort(ranges, {}, &CodeRange::begin);
  ranges.erase(std::ranges::unique(ranges, {}, &CodeRange::begin).begin(), ranges.end());
  for (size_t i = 1; i < ranges.size(); ++i) {
    ranges[i - 1].size =
        std::min<uint64_t>(ranges[i - 1].size, ranges[i].begin - ranges[i - 1].begin);
  }
  return ranges;
}

// Where symbols show more functions at the last entry than DWARF does, one that nothing is known of
// stands for the others.
void AddUnknownFolded(const Image& image, std::vector<Function>& functions) {
  const Function last = functions.back();
  const auto known = std::ranges::equal_range(functions, last.entry, {}, &Function::entry);
  if ((last.flags & Function::kDescribed) == 0 ||
      CountMangledFunctions(image, last.entry) <= known.size()) {
    return;
  }
  functions.back().flags |= Function::kFolded;
  functions.push_back({.entry = last.entry, .unit = last.unit, .flags = Function::kFolded});
}

}  // namespace

void DebugInfoBuilder::Absorb(DebugInfoPart part) {
  const std::vector<TypeId> our_types = types_.Absorb(part.types);
  const auto adopt_type = [&](TypeId& id) { id = our_types[Raw(id)]; };
  absl::flat_hash_map<StringId, StringId> our_names;
  const auto adopt_name = [&](StringId& id) {
    const auto [entry, is_new] = our_names.try_emplace(id);
    if (is_new) entry->second = names_.Intern(part.names[id]);
    id = entry->second;
  };
  const auto adopt_unit = [first = units_.size()](UnitId& id) {
    if (id != UnitId::kNone) id = static_cast<UnitId>(first + Raw(id));
  };
  const auto adopt_globals = [&](const std::vector<Global>& from, std::vector<Global>& to) {
    for (Global global : from) {
      adopt_name(global.name);
      adopt_type(global.type);
      adopt_unit(global.unit);
      to.push_back(global);
    }
  };

  for (size_t i = 0; i < part.units.size(); ++i) {
    Unit unit = part.units[i];
    adopt_name(unit.name);
    std::ranges::for_each(part.records[i], adopt_type);
    unit.records = ExtentOf(packed_records_, [&] { PackRecords(part.records[i]); });
    units_.push_back(unit);
  }
  for (auto& [function, info, name_hash, is_ghost] : part.functions) {
    adopt_name(function.name);
    adopt_type(function.prototype);
    adopt_unit(function.unit);
    std::span<const AddressRange> code;
    if (!info.scopes.empty()) {
      for (Scope& scope : info.scopes) adopt_name(scope.name);
      for (Variable& variable : info.variables) {
        adopt_name(variable.name);
        adopt_type(variable.type);
      }
      function.info = ExtentOf(packed_infos_, [&] { info.Pack(function.entry, packed_infos_); });
      code = info.RangesOf(info.scopes.front());
    }
    candidates_.push_back({function, name_hash, is_ghost, {code.begin(), code.end()}});
  }
  adopt_globals(part.globals, globals_);
  adopt_globals(part.declared_globals, declared_globals_);
}

void DebugInfoBuilder::PackRecords(std::vector<TypeId>& records) {
  std::ranges::sort(records);
  records.erase(std::ranges::unique(records).begin(), records.end());
  ByteWriter out(packed_records_);
  out.Unsigned(records.size());
  uint32_t previous = 0;
  for (const TypeId record : records) {
    out.Unsigned(Raw(record) - std::exchange(previous, Raw(record)));
  }
}

void DebugInfoBuilder::Finish(Program& program) && {
  program.types = std::move(types_).Finish();
  DebugInfo& debug = program.debug;
  AddSymbols(program.image);
  ChooseFunctions(program.image, debug);
  debug.globals = ColdTable(ChooseGlobals(program.image, program.types));
  debug.packed_records = ColdTable(std::move(packed_records_));
  debug.units = Table(std::move(units_));
  debug.packed_infos = ColdTable(std::move(packed_infos_));
  debug.names = std::move(names_).FinishCold();
}

// Adds the function symbols that start outside all code that DWARF describes.
void DebugInfoBuilder::AddSymbols(const Image& image) {
  std::vector<AddressRange> described;
  for (const Candidate& candidate : candidates_) {
    described.insert(described.end(), candidate.code.begin(), candidate.code.end());
  }
  std::ranges::sort(described);
  for (const Symbol& symbol : image.symbols) {
    const AddressRange* before = LastAtOrBefore(described, symbol.address, &AddressRange::begin);
    if (symbol.kind == SymbolKind::kImport) {
      candidates_.push_back({.function = {.entry = symbol.address}});
    } else if (symbol.kind == SymbolKind::kFunction && symbol.size != 0 &&
               (before == nullptr || !before->Contains(symbol.address))) {
      candidates_.push_back({.function = {.entry = symbol.address},
                             .code = {{symbol.address, symbol.address + symbol.size}}});
    }
  }
}

// Keeps one function for each entry, unless the linker folded different ones onto it.
void DebugInfoBuilder::ChooseFunctions(const Image& image, DebugInfo& debug) {
  const auto is_described = [](const Candidate& candidate) {
    return (candidate.function.flags & Function::kDescribed) != 0;
  };
  std::ranges::stable_sort(candidates_, {}, [&](const Candidate& candidate) {
    return std::tuple(candidate.function.entry, !is_described(candidate), candidate.name_hash,
                      candidate.is_ghost);
  });
  std::vector<Function> functions;
  std::vector<CodeRange> ranges;
  for (size_t i = 0; i < candidates_.size(); ++i) {
    const Candidate& candidate = candidates_[i];
    if (!functions.empty() && functions.back().entry != candidate.function.entry) {
      AddUnknownFolded(image, functions);
    }
    Function function = candidate.function;
    const Symbol* symbol = image.SymbolAt(function.entry);
    if (symbol != nullptr && IsClone(image.names[symbol->name])) {
      function.flags |= Function::kIrregular;
    }

    if (functions.empty() || functions.back().entry != function.entry) {
      functions.push_back(function);
    } else if (!is_described(candidate)) {  // An assembly function has only its declarations.
      functions.back().flags |= function.flags & Function::kNoReturn;
      if (functions.back().prototype == TypeId::kVoid) {
        functions.back().prototype = function.prototype;
      }
      if ((functions.back().flags & Function::kDescribed) != 0) continue;
    } else if (candidate.name_hash != candidates_[i - 1].name_hash) {
      functions.back().flags |= Function::kFolded;
      function.flags |= Function::kFolded;
      functions.push_back(function);
    }
    for (const AddressRange& range : candidate.code) {
      if (!image.IsCode(range.begin)) continue;  // Sections overlap, and another was kept.
      ranges.push_back({range.begin, static_cast<uint32_t>(range.size()),
                        static_cast<FunctionId>(functions.size() - 1)});
    }
  }
  if (!functions.empty()) AddUnknownFolded(image, functions);
  debug.functions = Table(std::move(functions));
  debug.code_ranges = Table(WithoutOverlaps(std::move(ranges)));
}

std::vector<Global> DebugInfoBuilder::ChooseGlobals(const Image& image, const TypeGraph& types) {
  const auto give_size = [&](Global& global) {
    if (global.size != 0) return;
    const Symbol* symbol = image.SymbolAt(global.address);
    const bool is_its_symbol = symbol != nullptr && symbol->address == global.address;
    global.size = std::max(types.SizeOf(global.type), is_its_symbol ? symbol->size : 0);
    if (global.size == 0 && image.IsImport(global.address)) {
      global.size =
          (image.traits().is_relocatable != 0 ? kModuleImportSpacing : kImportSpacing) / 2;
    }
  };
  const auto largest_first = [](const Global& global) {
    return std::pair(global.address, ~global.size);
  };
  std::ranges::for_each(globals_, give_size);
  std::ranges::for_each(declared_globals_, give_size);
  std::ranges::stable_sort(globals_, {}, largest_first);
  std::ranges::stable_sort(declared_globals_, {}, largest_first);
  std::erase_if(declared_globals_, [&](const Global& declared) {
    return std::ranges::binary_search(globals_, declared.address, {}, &Global::address);
  });

  std::vector<Global> all;
  std::ranges::merge(globals_, declared_globals_, std::back_inserter(all), {}, &Global::address,
                     &Global::address);
  std::vector<Global> chosen;  // Aliases, and labels inside a variable, are left out.
  for (const Global& global : all) {
    if (chosen.empty() ||
        global.address - chosen.back().address >= std::max<uint64_t>(chosen.back().size, 1)) {
      chosen.push_back(global);
    }
  }
  return chosen;
}

}  // namespace typesight
