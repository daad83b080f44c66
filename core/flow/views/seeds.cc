#include "core/flow/views/seeds.h"

#include <ranges>

namespace typesight {
namespace {

using Base = Location::Base;

// What the stack or frame pointer is in the body of the function. It has other values in the
// prologue and epilogue, and while arguments are pushed.
Value SteadyValueOf(const FunctionContext& context, const Values& values, uint32_t dwarf_register) {
  if (dwarf_register >= context.body.register_count) return {};
  const Value at_entry = {NodeId::kFrame, -context.abi.entry_cfa_offset};
  absl::flat_hash_map<int64_t, uint32_t> lengths;
  Value steadiest = at_entry;
  uint32_t longest = 0;
  values.ForEachValue(
      dwarf_register, 0, context.body.instructions.size(),
      [&](Value value, InstructionIndex begin, InstructionIndex end) {
        if (value.node != NodeId::kFrame || value == at_entry) return;
        const uint32_t length = lengths[value.offset] += end - begin;
        if (length > longest || (length == longest && value.offset < steadiest.offset)) {
          longest = length;
          steadiest = value;
        }
      });
  return steadiest;
}

Value FrameBaseOf(const FunctionContext& context, const Values& values) {
  const Location& base = context.info.frame_base;
  return base.base == Base::kRegister
             ? SteadyValueOf(context, values, base.dwarf_register).Plus(base.offset)
             : Value{NodeId::kFrame, base.offset};
}

// ms_abi has the caller leave room for four arguments below those that it pushes.
bool ReservesHomeSlots(const Abi& abi, std::span<const Operation> set_up) {
  std::array<int64_t, 2> last_steps = {};
  for (const Operation& operation : set_up) {
    if (operation.transfers_control()) last_steps = {};
    if (operation.target == abi.stack_pointer) last_steps = {last_steps[1], operation.sum.constant};
  }
  return last_steps == std::array<int64_t, 2>{-8, -32};
}

// Whether the code before a call loads an argument register that the prototype has no use for, and
// does nothing else with it. That shows a convention such as ms_abi, which GCC's DWARF leaves out.
bool PassesUndeclaredArgument(const FunctionContext& context, const Values& values,
                              OperationIndex call, const Signature& signature) {
  // Compilers set arguments up last.
  constexpr OperationIndex kLongestSetUp = 16;
  RegisterSet spare = 0;
  for (const Register number : context.abi.arguments | std::views::drop(signature.register_count)) {
    spare |= RegisterSet{1} << number;
  }
  if (const Function* callee = CalleeOf(context, values.operands[call])) {
    spare &= context.SummaryOf(*callee).clobbered;  // The others may be live across the call.
  }
  const auto bit_of = [](Register number) {
    return number < kMaxGeneralRegisters ? RegisterSet{1} << number : 0;
  };
  const std::vector<Operation>& operations = context.body.operations;
  if (operations[call].code == Opcode::kBranch) return false;
  const OperationIndex first = call - std::min(call, kLongestSetUp);
  if (signature.register_count >= context.abi.arguments.size()) {
    return ReservesHomeSlots(context.abi, std::span(operations).subspan(first, call - first));
  }
  spare &= ~bit_of(operations[call].sum.base);
  for (OperationIndex index = call; index-- > first;) {
    const Operation& operation = operations[index];
    // An instruction that is not modelled, or has no operations at all, may read any register.
    const bool skips_one =
        values.operands[index].instruction + 1 < values.operands[index + 1].instruction;
    if (operation.transfers_control() || operation.code == Opcode::kClobber || skips_one ||
        operation.code == Opcode::kUpdate) {
      break;
    }
    if ((spare & bit_of(operation.target)) != 0) return true;
    spare &= ~(bit_of(operation.target) | bit_of(operation.source) | bit_of(operation.sum.base) |
               bit_of(operation.sum.index));
  }
  return false;
}

// Turns location entries into views of the values that they name.
class VariableSeeder {
 public:
  VariableSeeder(const FunctionContext& context, const Values& values, const Uses& uses,
                 Views& views)
      : context_(context),
        types_(context.types()),
        values_(values),
        uses_(uses),
        views_(views),
        frame_base_(FrameBaseOf(context, values)) {}

  void Seed(const Variable& variable, const Location& location) {
    if (location.base == Base::kZero && (!location.is_value || location.offset == 0)) return;
    if (location.base <= Base::kEntryValue &&
        location.dwarf_register >= context_.body.register_count) {
      return;
    }
    location_ = &location;
    type_ = views_.Complete(types_.Canonical(variable.type));
    pointee_ = PointeeOfPiece();
    anchor_ = {.variable = static_cast<uint32_t>(&variable - context_.info.variables.data()),
               .location = static_cast<uint32_t>(&location - context_.info.locations.data())};
    const bool is_plain_register =
        location.base == Base::kRegister && location.offset == 0 && !location.indirect;
    if (location.is_value && !pointee_ && !is_plain_register) return;

    const std::span<const AddressRange> ranges =
        location.range.size() != 0 ? std::span(&location.range, 1)
                                   : context_.info.RangesOf(context_.info.scopes[variable.scope]);
    for (const AddressRange& range : ranges) {
      const InstructionIndex begin = context_.body.From(range.begin);
      const InstructionIndex end = context_.body.From(range.end);
      if (begin < end) SeedRange(begin, end);
    }
  }

 private:
  std::optional<TypeId> PointeeOfPiece() const {
    const Type& type = types_[type_];
    if (location_->piece_size != 0 ? location_->piece_size != 8 : type.size != 8) {
      // An array that is too large for the register is there by its address.
      const bool by_address = type.kind == TypeKind::kArray && location_->is_value &&
                              location_->piece_size == 0 && (type.size == 0 || type.size > 8);
      return by_address ? std::optional(type_) : std::nullopt;
    }
    return PointeeOf(types_, type_, location_->piece_offset);
  }

  void SeedRange(InstructionIndex begin, InstructionIndex end) {
    const Location& location = *location_;
    const auto seed = [&](Value base, InstructionIndex from, InstructionIndex to) {
      const Value sum = base.Plus(location.offset);
      if (!location.indirect) return Conclude(sum, from, to);
      ForEachContent(sum, from, to,
                     [&](Value content, InstructionIndex first, InstructionIndex last) {
                       Conclude(content.Plus(location.addend), first, last);
                     });
    };
    switch (location.base) {
      case Base::kRegister:
        // An entry may run on through an epilogue that moves the stack pointer.
        if (location.dwarf_register == context_.abi.stack_pointer) {
          if (location.range.size() != 0) {
            return seed(values_.ValueOf(location.dwarf_register, begin), begin, end);
          }
          if (!stack_pointer_) {
            stack_pointer_ = SteadyValueOf(context_, values_, location.dwarf_register);
          }
          return seed(*stack_pointer_, begin, end);
        }
        return values_.ForEachValue(location.dwarf_register, begin, end, seed);
      case Base::kEntryValue:
        return seed({Values::EntryValueOf(location.dwarf_register)}, begin, end);
      case Base::kFrameBase:
        return seed(frame_base_, begin, end);
      case Base::kCfa:
        return seed({NodeId::kFrame}, begin, end);
      case Base::kZero:
        if (context_.image().SectionAt(location.offset) != nullptr) {
          seed({NodeId::kImage}, begin, end);
        }
    }
  }

  // Visits the values that are known to be in the word at `address`.
  void ForEachContent(Value address, InstructionIndex begin, InstructionIndex end,
                      auto visit) const {
    if (address.node == NodeId::kFrame) {
      const auto slot = values_.slot_cells.find(address.offset);
      if (slot != values_.slot_cells.end()) values_.ForEachValue(slot->second, begin, end, visit);
    } else if (address.node >= NodeId::kFirstOwn) {
      uses_.ForEachAccessThrough(address.node, [&](OperationIndex index) {
        const Operands& access = values_.operands[index];
        const Operation& operation = context_.body.operations[index];
        if (access.address == address && operation.code == Opcode::kLoad && operation.width == 8 &&
            begin <= access.instruction && access.instruction < end) {
          visit(access.data, access.instruction, end);
        }
      });
    }
  }

  // `value` is what the location's expression yields.
  void Conclude(Value value, InstructionIndex begin, InstructionIndex end) {
    const Location& location = *location_;
    if (location.is_value) return AttachContent(value, begin, end);
    anchor_.begin = begin;
    anchor_.end = end;
    const Type& type = types_[type_];
    const View object = {.type = type_, .is_single = true};
    if (value.node == NodeId::kFrame) {
      const bool is_transient =
          location.range.size() != 0 && (location.piece_size != 0 || type.is_scalar());
      const uint64_t size = location.piece_size != 0              ? location.piece_size
                            : type.kind == TypeKind::kDeclaration ? 8
                                                                  : type.size;
      views_.Place(value.Minus(location.piece_offset), object, location.piece_offset, size, anchor_,
                   is_transient);
    } else if (location.piece_size == 0 &&
               (!type.is_scalar() || location.range.size() == 0 || !IsShared(value))) {
      views_.Attach(value, object, anchor_);
    }
    if (pointee_) {
      ForEachContent(value, begin, end,
                     [&](Value content, InstructionIndex first, InstructionIndex last) {
                       AttachContent(content, first, last);
                     });
    }
  }

  // GCC also places a scalar in a member of some other object that happens to hold its value.
  bool IsShared(Value address) const {
    return address.node == NodeId::kImage || location_->offset != 0;
  }

  void AttachContent(Value value, InstructionIndex begin, InstructionIndex end) {
    if (!values_[value.node].is_used && value.node >= NodeId::kFirstOwn) return;
    Anchor anchor = anchor_;
    anchor.begin = begin;
    anchor.end = end;
    if (pointee_) {
      views_.Attach(value, {.type = *pointee_}, anchor);
    } else if (uses_.IsDereferenced(value.node) && location_->piece_size == 0) {
      views_.Attach(value, {.type = type_, .space = Space::kNumber}, anchor);
    }
  }

  const FunctionContext& context_;
  const TypeGraph& types_;
  const Values& values_;
  const Uses& uses_;
  Views& views_;
  const Value frame_base_;
  std::optional<Value> stack_pointer_;

  const Location* location_ = nullptr;
  TypeId type_ = TypeId::kVoid;
  std::optional<TypeId> pointee_;
  Anchor anchor_;
};

}  // namespace

void SeedArguments(const FunctionContext& context, const Values& values, OperationIndex operation,
                   const Signature& signature, Views& views) {
  const Operands& call = values.operands[operation];
  if (PassesUndeclaredArgument(context, values, operation, signature)) return;
  for (size_t i = 0; i < context.signatures.registers().size(); ++i) {
    if (signature.arguments[i] == TypeId::kVoid) continue;
    views.Attach(values.arguments[call.first_argument + i], {.type = signature.arguments[i]},
                 {call.instruction, call.instruction + 1, Anchor::Source::kArgument});
  }
}

void SeedViews(const FunctionContext& context, const ControlFlow& flow, const Values& values,
               const Uses& uses, Views& views) {
  VariableSeeder seeder(context, values, uses, views);
  for (const Variable& variable : context.info.variables) {
    for (const Location& location : context.info.LocationsOf(variable)) {
      seeder.Seed(variable, location);
    }
  }

  // Callers cannot tell which of some folded functions they mean, so those have no summary of it.
  const Function& function = *context.function;
  const Signature own = (function.flags & Function::kFolded) == 0
                            ? context.SummaryOf(function).signature
                            : context.signatures.OfFunction(function, context.info, function.entry);
  // A pointer in a register that the prototype has no use for shows another convention.
  const bool is_regular = std::ranges::none_of(
      context.abi.arguments | std::views::drop(own.register_count),
      [&](Register number) { return uses.IsDereferenced(Values::EntryValueOf(number)); });
  for (size_t i = 0; is_regular && i < context.signatures.registers().size(); ++i) {
    if (own.arguments[i] == TypeId::kVoid) continue;
    views.Attach({Values::EntryValueOf(context.signatures.registers()[i])},
                 {.type = own.arguments[i]},
                 {flow.entry(), flow.entry() + 1, Anchor::Source::kParameter});
  }

  for (OperationIndex index = 0; index < values.operands.size(); ++index) {
    const Operands& operands = values.operands[index];
    if (context.body.operations[index].code == Opcode::kReturn && own.result != TypeId::kVoid) {
      views.Attach(operands.data, {.type = own.result},
                   {operands.instruction, operands.instruction + 1, Anchor::Source::kReturned});
    } else if (operands.first_argument != kNowhere) {
      if (const Function* callee = CalleeOf(context, operands)) {
        SeedArguments(context, values, index, context.SummaryOf(*callee).signature, views);
      }
    }
  }
}

}  // namespace typesight
