#include "server/service/queries/code_queries.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "server/service/queries/owner_columns.h"
#include "server/service/queries/reply_table.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

constexpr size_t kMaxAnnotatedInstructions = 1'000'000;

void SetPlace(const Image& image, Address address, v1::SymbolOffset& place) {
  const Symbol* symbol = image.SymbolAt(address);
  if (!symbol) return;
  place.set_symbol(Utf8Text(image.names[symbol->name]));
  place.set_offset(address - symbol->address);
}

// Prints the instructions that the indexer found.
class Listing {
 public:
  explicit Listing(const Index& index)
      : index_(index),
        image_(index.program().image),
        lifter_(Lifter::For(image_.traits().cpu, image_.traits().is_kernel != 0)) {}

  bool StartsInstruction(Address address) const {
    const AnswerTable& answers = index_.answers();
    return lifter_ && answers[answers.Find(address)].outcome != Outcome::kNotInstruction &&
           image_.HasBytesAt(address);
  }

  // Empty where no instruction starts.
  Disassembly At(Address address) {
    if (!StartsInstruction(address)) return {};
    return lifter_->Disassemble(image_.BytesAt(address), address);
  }

 private:
  const Index& index_;
  const Image& image_;
  std::unique_ptr<Lifter> lifter_;
};

v1::Answer AnswerWithOwners(const Locator& locator, const Locator::Place& place) {
  if (place.outcome != v1::OUTCOME_OK) return Refusal(place.outcome);
  const LoadedIndex& binary = locator.binary();
  const AnswerId id = locator.AnswerAt(place);
  const std::optional<Datum> datum = DatumInPlaceOf(id, binary.program(), *place.address);
  v1::Answer answer = datum ? DatumAnswer(binary, *datum) : ToApi(binary, id);
  OwnerNames names;
  const StackFrame sample = {&binary.index(), *place.address};
  const auto& [owners, type] = names[names.Find(locator.OriginsAt(place), {&sample, 1})];
  answer.set_owner_type(type);
  if (owners.size() == 1) answer.set_owner(owners.front());
  if (owners.size() > 1) answer.mutable_owners()->Add(owners.begin(), owners.end());
  return answer;
}

void AddCandidate(const LoadedIndex& binary, const Explanation::Candidate& from,
                  v1::ExplainResponse::Candidate& to) {
  if (from.type != TypeId::kVoid) {
    const Type& type = binary.program().types[from.type];
    Summarize(binary, from.type, *to.mutable_type());
    to.set_die_offset(type.die_offset);
    to.set_die_in_alt_file((type.flags & Type::kInAltFile) != 0);
  } else {
    to.mutable_type()->set_name("void");
  }
  to.set_offset(from.offset);
  to.set_variable(Utf8Text(from.variable));
  to.set_scope(Utf8Text(from.scope));
  to.set_scope_depth(from.scope_depth);
  to.set_location(Utf8Text(from.location));
  to.set_rejection(Utf8Text(from.rejection));
}

std::string NumberedRegister(unsigned dwarf_number) { return fmt::format("reg{}", dwarf_number); }

void DescribeVariable(const LoadedIndex& binary, const FunctionInfo& info, const Variable& from,
                      Address address, v1::ListVariablesResponse::Variable& to) {
  const Program& program = binary.program();
  const LoadedIndex::TypeFacts& type = binary.FactsOf(from.type);
  to.set_name(Utf8Text(program.debug.names[from.name]));
  to.set_type(type.name);
  to.set_size(type.size);
  to.set_is_parameter(from.is_parameter);
  to.set_scope(Utf8Text(program.debug.names[info.FunctionOf(from.scope)]));
  to.set_scope_depth(info.DepthOf(from.scope) + 1);

  const Abi* abi = AbiOf(program.image.traits().cpu);
  for (const Location& location : info.LocationsOf(from)) {
    if (!info.Holds(from, location, address)) continue;
    std::string place = DescribePlace(location, abi ? abi->register_name : NumberedRegister);
    // GCC's entries overlap where several statements share an address.
    const auto is_same = [&](const v1::ListVariablesResponse::Location& other) {
      return other.description() == place && other.piece_offset() == location.piece_offset &&
             other.piece_size() == location.piece_size;
    };
    if (std::ranges::any_of(to.locations(), is_same)) continue;
    v1::ListVariablesResponse::Location& described = *to.add_locations();
    described.set_description(std::move(place));
    described.set_piece_offset(location.piece_offset);
    described.set_piece_size(location.piece_size);
  }
}

Outcome WhyUndescribed(const Program& program, const Function* function) {
  if (!function) return Outcome::kNoSymbol;
  return program.debug.units.empty() ? Outcome::kNoDebugInfo : Outcome::kNoUnit;
}

}  // namespace

void ExplainAddress(const Locator& locator, uint64_t given, v1::ExplainResponse& response) {
  const Locator::Place place = locator.Locate(given);
  *response.mutable_answer() = AnswerWithOwners(locator, place);
  if (!place.address) return;
  const LoadedIndex& binary = locator.binary();
  const Program& program = binary.program();
  const Address address = binary.index().answers().AccessOf(*place.address);
  SetPlace(program.image, address, *response.mutable_place());

  Listing listing(binary.index());
  const Disassembly instruction = listing.At(address);
  response.set_instruction(instruction.text);
  response.set_memory_operand(instruction.memory_operand);

  const Function* function = program.debug.FunctionAt(address);
  if (function && function->unit != UnitId::kNone) {
    const Unit& unit = program.debug[function->unit];
    response.set_unit(Utf8Text(program.debug.names[unit.name]));
    response.set_unit_die_offset(unit.die_offset);
  }

  if (place.outcome != v1::OUTCOME_OK || place.joined) return;
  const Explanation explanation = binary.index().Explain(address);
  if (response.answer().has_type()) response.set_rule(explanation.rule);
  response.set_frame_base(explanation.frame_base);
  response.set_scope_count(explanation.scope_count);
  for (const Explanation::Candidate& candidate : explanation.candidates) {
    AddCandidate(binary, candidate, *response.add_candidates());
  }
  for (const Explanation::Step& from : explanation.steps) {
    v1::ExplainResponse::Step& step = *response.add_steps();
    step.set_address(from.address);
    step.set_instruction(listing.At(from.address).text);
    step.set_text(Utf8Text(from.text));
  }
}

absl::Status ListVariablesAt(const LoadedIndex& binary, Address address,
                             v1::ListVariablesResponse& response) {
  const Program& program = binary.program();
  SetPlace(program.image, address, *response.mutable_place());
  const Function* function = program.debug.FunctionAt(address);
  if (!function || (function->flags & Function::kDescribed) == 0) {
    response.set_outcome(ToApi(WhyUndescribed(program, function)));
    return absl::OkStatus();
  }
  response.set_outcome(v1::OUTCOME_OK);

  FunctionInfo info;
  program.debug.Unpack(*function, info);
  ReplyBudget budget;
  for (const Variable& variable : info.variables) {
    if (!info.Covers(info.scopes[variable.scope], address)) continue;
    DescribeVariable(binary, info, variable, address, *response.add_variables());
    RETURN_IF_ERROR(budget.Spend(*response.variables().rbegin()));
  }
  auto& variables = *response.mutable_variables();
  std::stable_sort(
      variables.pointer_begin(), variables.pointer_end(),
      [](const auto* a, const auto* b) { return a->scope_depth() > b->scope_depth(); });
  return absl::OkStatus();
}

absl::Status AnnotateFunctionAt(const LoadedIndex& binary, Address address,
                                v1::AnnotateFunctionResponse& response) {
  const Program& program = binary.program();
  const Function* function = program.debug.FunctionAt(address);
  if (!function) return absl::NotFoundError(fmt::format("{:#x} is in no function", address));
  if (program.image.traits().cpu == Cpu::kUnsupported) {
    return absl::FailedPreconditionError("the binary is for a CPU that typesight cannot decode");
  }
  if (!program.image.HasBytesAt(address)) {
    return absl::FailedPreconditionError("only a debug file is at hand, and that has no code");
  }
  const Symbol* symbol = program.image.SymbolAt(function->entry);
  response.set_function(
      Utf8Text(symbol ? program.image.names[symbol->name] : program.debug.names[function->name]));
  response.set_entry(function->entry);

  FunctionInfo info;
  program.debug.Unpack(*function, info);
  Listing listing(binary.index());
  std::vector<Address> addresses;
  for (const AddressRange& range : program.debug.CodeOf(*function, info)) {
    const uint64_t size = std::min(range.size(), program.image.BytesIn(range).size());
    for (Address next = range.begin; next < range.begin + size; ++next) {
      if (listing.StartsInstruction(next)) addresses.push_back(next);
    }
    if (addresses.size() > kMaxAnnotatedInstructions) {
      return absl::ResourceExhaustedError(
          fmt::format("the function has more than {} instructions", kMaxAnnotatedInstructions));
    }
  }

  google::protobuf::RepeatedField<uint32_t> rows;
  ReplyTable table(*response.mutable_answers());
  for (const Address& each : addresses) {
    // The listing shows the compare's answer once, and not again at the jump.
    if (binary.index().answers().IsFused(each)) {
      table.Refuse(v1::OUTCOME_NO_MEMORY_OPERAND, 1, rows);
    } else {
      table.Resolve(binary, {&each, 1}, rows);
    }
  }
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(binary, {}));
  OwnerColumns owners(*response.mutable_answers(), /*with_holdings=*/false);
  for (size_t i = 0; i < addresses.size(); ++i) {
    v1::AnnotateFunctionResponse::Instruction& instruction = *response.add_instructions();
    instruction.set_address(addresses[i]);
    instruction.set_text(listing.At(addresses[i]).text);
    const StackFrame frame = {&binary.index(), addresses[i]};
    instruction.set_row(binary.index().answers().IsFused(frame.address)
                            ? rows[i]
                            : owners.RowFor(rows[i], locator, {frame.address}, {&frame, 1}));
  }
  return absl::OkStatus();
}

}  // namespace typesight
