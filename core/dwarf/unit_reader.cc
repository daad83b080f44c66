#include "core/dwarf/unit_reader.h"

#include <algorithm>

#include "core/base/hash.h"
#include "core/dwarf/location_reader.h"
#include "core/program/folding.h"

namespace typesight {
namespace {

constexpr int kMaxScopeDepth = 1000;
constexpr int kResumedScopeDepth = 8;

// Before DWARF 3 had a way to name the CFA, GCC spelled it out as a location list.
Location FrameBaseIn(std::span<const Location> entries) {
  const bool is_one_sum = entries.size() == 1 && entries.front().range.size() == 0 &&
                          !entries.front().indirect &&
                          (entries.front().base == Location::Base::kRegister ||
                           entries.front().base == Location::Base::kCfa);
  Location base = is_one_sum ? entries.front() : Location{.base = Location::Base::kCfa};
  base.is_value = true;
  return base;
}

bool IsStatic(const Location& location) {
  return location.base == Location::Base::kZero && !location.is_value && !location.indirect &&
         location.range.size() == 0;
}

}  // namespace

bool UnitReader::Read(Dwarf_Die unit, Dwarf_Die skeleton, Bytes dies) {
  skeleton_ = skeleton;
  const uint32_t language = std::max(dwarf_srclang(&unit), 0);
  language_ = &LanguageOf(language);
  unit_ = static_cast<UnitId>(part_.units.size());
  part_.units.push_back({.die_offset = dwarf_dieoffset(&unit),
                         .name = part_.names.Intern(Attributes(unit).Text(DW_AT_name)),
                         .language = language});
  part_.records.emplace_back();
  if (!language_->has_types) return true;
  dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &split_id_, nullptr, nullptr);
  if (unit.addr != skeleton.addr) dies = {};
  types_.BeginUnit(unit, dies, *language_);
  is_damaged_ = false;
  ReadChildren(unit, {});
  CollectRecords();
  if (is_damaged_) return false;
  if (walked_to_ == unit.addr) return dwarf_haschildren(&unit) == 0;
  // Damage that starts with a zero looks like the end of the DIEs, but for what follows it.
  const size_t walked =
      static_cast<const uint8_t*>(walked_to_) - static_cast<const uint8_t*>(unit.addr);
  return std::ranges::all_of(dies.subspan(std::min(walked, dies.size())),
                             [](uint8_t byte) { return byte == 0; });
}

void UnitReader::CollectRecords() {
  const std::vector<TypeId> records = types_.TakeDefinitions();
  part_.records.back().insert(part_.records.back().end(), records.begin(), records.end());
}

void UnitReader::ForgetDies() {
  types_.ForgetDies();
  origins_.clear();
  lists_.reset();
  if (split_id_ != 0) visited_.clear();  // Its file is unmapped with the Dwarf.
}

// Finding a DIE's sibling can mean passing over all that it holds. So what nests too deeply is left
// from near its top, rather than passed over again at each of a thousand levels.
void UnitReader::ReadChildren(Dwarf_Die& parent, Place place) {
  is_too_deep_ = ++place.depth > kMaxScopeDepth;
  if (is_too_deep_) return;
  walked_to_ = ForEachChild(parent, [&](Dwarf_Die& child) {
    ReadChild(child, place);
    is_too_deep_ &= place.depth > kResumedScopeDepth;
    return !is_too_deep_;
  });
  is_damaged_ |= walked_to_ == nullptr || is_too_deep_;
}

void UnitReader::ReadChild(Dwarf_Die& die, Place place) {
  switch (const int tag = dwarf_tag(&die)) {
    case DW_TAG_variable:
    case DW_TAG_formal_parameter:
      return ReadVariable(die, place);
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
      return ReadScope(die, place);
    case DW_TAG_subprogram:
      return ReadFunction(die, place);
    case DW_TAG_call_site:
    case DW_TAG_GNU_call_site:
      return ReadCallSite(die);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_GNU_formal_parameter_pack:
      return ReadChildren(die, place);
    case DW_TAG_imported_unit:
      return ReadImport(die, place);
    case DW_TAG_typedef:
      return types_.NoteDefinition(die);
    default:
      if (!IsRecordTag(tag)) return;
      types_.NoteDefinition(die);
      // GCC defines the methods of a lambda or a local class inside it.
      if (place.is_local || language_->defines_methods_in_types) {
        ReadChildren(die, {.depth = place.depth, .is_local = true});
      }
  }
}

void UnitReader::ReadImport(Dwarf_Die& die, Place place) {
  std::optional<Dwarf_Die> unit = Attributes(die).Reference(DW_AT_import);
  if (!unit || dwarf_tag(&*unit) != DW_TAG_partial_unit) return;
  std::vector<TypeId>& records = part_.records.back();
  if (const auto [known, is_new] = imported_records_.try_emplace(unit->addr); !is_new) {
    records.insert(records.end(), known->second.begin(), known->second.end());
    return;
  }
  CollectRecords();
  const size_t before = records.size();
  ReadChildren(*unit, {.depth = place.depth});
  CollectRecords();
  std::sort(records.begin() + before, records.end());
  records.erase(std::unique(records.begin() + before, records.end()), records.end());
  imported_records_[unit->addr].assign(records.begin() + before, records.end());
}

void UnitReader::ReadFunction(Dwarf_Die& die, Place place) {
  Attributes attributes(die);
  if (attributes.Has(DW_AT_declaration)) return ReadDeclaration(die, attributes);

  FunctionInfo info;
  Place inside = {.depth = place.depth, .is_local = true};
  if (!(attributes.Has(DW_AT_low_pc) || attributes.Has(DW_AT_ranges)) || !AddScope(die, 0, info)) {
    if (!attributes.Has(DW_AT_inline)) ReadFoldedFunction(die, attributes);
    return ReadChildren(die, inside);  // It still holds its static variables and local classes.
  }
  const Description description = Describe(attributes, /*is_variable=*/false);
  inside.function = &info;
  inside.subroutine = source_.AddFunction(description.linkage_name, description.line, info.ranges);
  ReadChildren(die, inside);
  AddFunction(die, attributes, description, std::move(info), /*is_ghost=*/false);
}

// lld, mold and GCC itself leave a function that they folded into another without an address. Its
// symbol still says where it went, and its prototype what it takes the arguments for.
void UnitReader::ReadFoldedFunction(Dwarf_Die& die, Attributes& attributes) {
  const Description description = Describe(attributes, /*is_variable=*/false);
  for (const uint32_t position : image_.SymbolsNamed(description.linkage_name)) {
    const Symbol& symbol = image_.symbols[position];
    if (symbol.kind != SymbolKind::kFunction ||
        (symbol.is_global != 0 && !description.is_external) ||
        image_.SymbolsStartingAt(symbol.address).size() < 2) {
      continue;
    }
    AddFunction(die, attributes, description,
                {.scopes = {{.range_count = 1}},
                 .ranges = {{symbol.address, symbol.address + symbol.size}}},
                /*is_ghost=*/true);
  }
}

void UnitReader::AddFunction(Dwarf_Die& die, Attributes& attributes, const Description& description,
                             FunctionInfo info, bool is_ghost) {
  info.scopes.front().name = description.name;
  info.frame_base = FrameBaseIn(LocationsIn(attributes, DW_AT_frame_base));
  Function function{.entry = info.ranges.front().begin,
                    .name = description.name,
                    .prototype = types_.PrototypeOf(die),
                    .unit = unit_,
                    .flags = Function::kDescribed};
  if (!is_ghost) function.flags |= Function::kHasVariables;
  if (description.is_no_return) function.flags |= Function::kNoReturn;
  if (attributes.Number(DW_AT_calling_convention) == DW_CC_nocall) {
    function.flags |= Function::kIrregular;
  }
  uint64_t name_hash =
      HashText(description.first_linkage_name.empty() ? description.linkage_name
                                                      : description.first_linkage_name);
  // Static functions of one name are still different ones.
  if (!description.is_external && !IsSharedByUnits(image_, function.entry)) {
    name_hash = HashNumbers(
        name_hash, split_id_,
        description.first_origin != 0 ? description.first_origin : dwarf_dieoffset(&die));
  }
  part_.functions.push_back({function, std::move(info), name_hash, is_ghost});
}

void UnitReader::ReadScope(Dwarf_Die& die, Place place) {
  FunctionInfo* function = place.function;
  if (function == nullptr) return ReadChildren(die, place);

  const size_t variables_before = function->variables.size();
  const uint32_t scope = function->scopes.size();
  const bool has_code = AddScope(die, place.scope, *function);
  if (has_code) place.scope = scope;
  place.borrows_scope = !has_code;
  if (dwarf_tag(&die) == DW_TAG_inlined_subroutine) {
    Attributes attributes(die);
    const Description callee = Describe(attributes, /*is_variable=*/false);
    if (has_code) function->scopes[scope].name = callee.name;
    place.subroutine = source_.AddCall(
        place.subroutine, callee.linkage_name,
        attributes.Number(DW_AT_call_file).value_or(UINT64_MAX),
        attributes.Number(DW_AT_call_line).value_or(0),
        attributes.Number(DW_AT_call_column).value_or(0),
        has_code ? function->RangesOf(function->scopes[scope]) : std::span<const AddressRange>());
  }
  ReadChildren(die, place);
  const bool locates_nothing = function->variables.size() == variables_before;
  if (has_code && locates_nothing) {
    function->ranges.resize(function->scopes[scope].first_range);
    function->scopes.resize(scope);
  }
}

// Adds nothing if the scope has no code. The linker leaves what it discarded at address 0.
bool UnitReader::AddScope(Dwarf_Die& die, uint32_t parent, FunctionInfo& function) const {
  const uint32_t first = function.ranges.size();
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t next = 0;
       (next = dwarf_ranges(&die, next, &base, &range.begin, &range.end)) > 0;) {
    if (range.begin >= range.end) continue;
    if (function.scopes.empty()) {
      const Section* section = image_.SectionAt(range.begin);
      if (section == nullptr || section->kind != SectionKind::kCode ||
          range.end > section->range.end) {
        continue;
      }
    }
    function.ranges.push_back(range);
  }
  const uint32_t count = function.ranges.size() - first;
  if (count > 0) function.scopes.push_back({parent, StringId::kEmpty, first, count});
  return count > 0;
}

void UnitReader::ReadVariable(Dwarf_Die& die, Place place) {
  const bool is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter;
  if (is_parameter && place.function == nullptr) return;
  Attributes attributes(die);
  if (attributes.Has(DW_AT_declaration)) return ReadDeclaration(die, attributes);
  // On arm64, compilers give thread-local variables no location.
  if (!attributes.Has(DW_AT_location) && !place.is_local && image_.traits().tls_size != 0) {
    return ReadDeclaration(die, attributes);
  }
  if (LocationsIn(attributes, DW_AT_location).empty()) return;

  const Description description = Describe(attributes, /*is_variable=*/true);
  for (Location& location : locations_) {
    if (!IsStatic(location)) continue;
    auto address = static_cast<Address>(location.offset);
    if (address >= kThreadLocalBase && split_id_ != 0) {
      address = ThreadLocalAddress(address, part_.names[description.name]);
      location.offset = static_cast<int64_t>(address);
    }
    if (address >= kThreadLocalBase || image_.SectionAt(address) != nullptr) {
      part_.globals.push_back({address, location.piece_size, description.name,
                               language_->is_modelled ? description.type : TypeId::kVoid, unit_,
                               location.piece_offset});
    }
  }
  if (FunctionInfo* function = place.function) {
    function->variables.push_back({description.name, description.type, place.scope,
                                   static_cast<uint32_t>(function->locations.size()),
                                   static_cast<uint32_t>(locations_.size()),
                                   is_parameter && !place.borrows_scope});
    function->locations.insert(function->locations.end(), locations_.begin(), locations_.end());
  }
}

// In a split unit, GCC gives a thread-local variable's address in the block's template, where its
// offset in the block belongs. In a large block both readings are possible, and a symbol decides.
Address UnitReader::ThreadLocalAddress(Address stated, std::string_view name) const {
  const ImageTraits& traits = image_.traits();
  const Address corrected = stated - traits.tls_template;
  if (corrected - kThreadLocalBase >= traits.tls_size) return stated;
  const bool is_as_stated =
      std::ranges::any_of(image_.SymbolsStartingAt(stated), [&](const Symbol& symbol) {
        return image_.names[symbol.name].find(name) != std::string_view::npos;
      });
  return is_as_stated ? stated : corrected;
}

std::span<const Location> UnitReader::LocationsIn(Attributes& attributes, unsigned name) {
  locations_.clear();
  if (Dwarf_Attribute* attribute = attributes.Find(name)) {
    if (!lists_ || lists_->unit() != attribute->cu) lists_.emplace(attribute->cu, skeleton_);
    ReadLocations(*lists_, attribute, attributes.has_views(), locations_);
    for (Location& location : locations_) {
      location.dwarf_register = RegisterNumber(image_.traits().cpu, location.dwarf_register);
    }
  }
  return locations_;
}

// The walk does not enter classes, so this is how it learns of methods in other libraries.
void UnitReader::ReadCallSite(Dwarf_Die& die) {
  if (!language_->declares_methods_in_types) return;
  Attributes attributes(die);
  std::optional<Dwarf_Die> callee = attributes.Has(DW_AT_call_origin)
                                        ? attributes.Reference(DW_AT_call_origin)
                                        : attributes.Origin();
  if (!callee || !visited_.insert(callee->addr).second) return;
  Attributes declaration(*callee);
  if (declaration.Has(DW_AT_declaration)) ReadDeclaration(*callee, declaration);
}

// A declaration is all that there is of what other libraries or assembly files define.
void UnitReader::ReadDeclaration(Dwarf_Die& die, Attributes& attributes) {
  const std::string_view plain_name = attributes.Text(DW_AT_name);
  // GCC declares its built-in functions without a prototype.
  if (plain_name.starts_with("__builtin_") || !language_->is_modelled) return;
  const std::string_view name =
      attributes.Has(DW_AT_linkage_name) ? attributes.Text(DW_AT_linkage_name) : plain_name;
  if (!declared_.insert(HashText(name)).second) return;
  for (const uint32_t position : image_.SymbolsNamed(name)) {
    const Symbol& symbol = image_.symbols[position];
    if (symbol.is_global == 0 && image_.SymbolsNamed(name).size() > 1) continue;
    if (dwarf_tag(&die) == DW_TAG_subprogram) {
      const uint32_t flags = attributes.Has(DW_AT_noreturn) ? uint32_t{Function::kNoReturn} : 0;
      part_.functions.push_back(
          {{.entry = symbol.address, .prototype = types_.PrototypeOf(die), .flags = flags}});
    } else if (symbol.kind != SymbolKind::kFunction) {
      part_.declared_globals.push_back({.address = symbol.address,
                                        .name = part_.names.Intern(plain_name),
                                        .type = types_.TypeOf(attributes),
                                        .unit = unit_});
    }
  }
}

UnitReader::Description UnitReader::Describe(Attributes& attributes, bool is_variable, int depth) {
  Description description;
  if (std::optional<Dwarf_Die> origin = attributes.Origin(); origin && depth < kMaxOriginDepth) {
    if (const auto known = origins_.find(origin->addr); known != origins_.end()) {
      description = known->second;
    } else {
      Attributes inherited(*origin);
      description = Describe(inherited, is_variable, depth + 1);
      if (description.first_origin == 0) description.first_origin = dwarf_dieoffset(&*origin);
      origins_.emplace(origin->addr, description);
    }
  }
  if (const std::string_view name = attributes.Text(DW_AT_name); !name.empty()) {
    description.name = part_.names.Intern(name);
    if (description.linkage_name.empty()) description.linkage_name = name;
  }
  if (attributes.Has(DW_AT_linkage_name)) {
    description.linkage_name = attributes.Text(DW_AT_linkage_name);
    if (description.first_linkage_name.empty()) {
      description.first_linkage_name = description.linkage_name;
    }
  }
  if (is_variable && attributes.Has(DW_AT_type)) description.type = types_.TypeOf(attributes);
  if (!is_variable) {
    description.line = attributes.Number(DW_AT_decl_line).value_or(description.line);
  }
  description.is_external |= attributes.Has(DW_AT_external);
  description.is_no_return |= attributes.Has(DW_AT_noreturn);
  return description;
}

}  // namespace typesight
