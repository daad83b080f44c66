#include "core/flow/code/body.h"

#include <algorithm>

#include "core/flow/code/stubs.h"

namespace typesight {
namespace {

// A symbol without a size may reach over megabytes of the byte that aligns the next section.
size_t SizeWithoutFiller(Bytes code) {
  // No real code repeats one byte more often.
  constexpr size_t kLongestRealRun = 256;
  if (code.size() <= kLongestRealRun) return code.size();
  const size_t run =
      std::find_if(code.rbegin(), code.rend(), [&](uint8_t byte) { return byte != code.back(); }) -
      code.rbegin();
  return code.size() - (run > kLongestRealRun ? (run - kLongestRealRun) & ~size_t{3} : 0);
}

bool IsDirect(const Operation& transfer) {
  return transfer.code <= Opcode::kBranch && transfer.sum.base == kNoRegister &&
         transfer.sum.constant != 0;
}

}  // namespace

InstructionIndex Body::From(Address address) const {
  size_t skipped = 0;
  for (const AddressRange& range : code) {
    if (address < range.end) return by_byte[skipped + std::max(address, range.begin) - range.begin];
    skipped += range.size();
  }
  return instructions.size();
}

InstructionIndex Body::At(Address address) const {
  const InstructionIndex index = From(address);
  return index < instructions.size() && instructions[index].address == address ? index : kNowhere;
}

BodyReader::BodyReader(const Program& program, const Abi& abi)
    : program_(program),
      abi_(abi),
      lifter_(Lifter::For(program.image.traits().cpu, program.image.traits().is_kernel != 0)) {}

void BodyReader::Read(std::vector<AddressRange> code, Body& body) {
  body.code = std::move(code);
  body.instructions.clear();
  body.operations.clear();
  body.by_byte.clear();
  for (AddressRange& range : body.code) {
    const Bytes bytes = program_.image.BytesIn(range);
    range.end = range.begin +
                SizeWithoutFiller(bytes.first(std::min<uint64_t>(range.size(), bytes.size())));
    const size_t first_byte = body.by_byte.size();
    body.by_byte.resize(first_byte + range.size());
    for (size_t at = 0; at < range.size();) {
      body.by_byte[first_byte + at] = body.instructions.size();
      body.instructions.push_back(
          ReadInstruction(bytes.subspan(at), range.begin + at, body.code, body.operations));
      const size_t end = std::min<size_t>(at + body.instructions.back().length, range.size());
      while (++at < end) body.by_byte[first_byte + at] = body.instructions.size();
    }
  }
  // Each register costs a cell in every block, so only code that uses an extension's gets those.
  const auto is_added = [&](Register number) {
    return number >= abi_.register_count && number < kMaxGeneralRegisters;
  };
  const bool uses_added = std::ranges::any_of(body.operations, [&](const Operation& operation) {
    return is_added(operation.target) || is_added(operation.source) ||
           is_added(operation.sum.base) || is_added(operation.sum.index);
  });
  body.register_count = uses_added ? kMaxGeneralRegisters : abi_.register_count;
}

Instruction BodyReader::ReadInstruction(Bytes bytes, Address address,
                                        std::span<const AddressRange> own_code,
                                        std::vector<Operation>& operations) {
  Instruction instruction{.address = address,
                          .first_operation = static_cast<uint32_t>(operations.size())};
  instruction.length = lifter_->Lift(bytes, address, operations);
  if (operations.size() > instruction.first_operation && operations.back().transfers_control() &&
      IsDirect(operations.back())) {
    const auto target = static_cast<Address>(operations.back().sum.constant);
    const auto holds_target = [&](const AddressRange& range) { return range.Contains(target); };
    if (operations.back().code == Opcode::kCall || std::ranges::none_of(own_code, holds_target)) {
      const Destination& destination = DestinationAt(target);
      instruction.callee = destination.function;
      if (destination.intrinsic) Expand(*destination.intrinsic, operations);
    }
  }
  instruction.operation_count = operations.size() - instruction.first_operation;
  if (instruction.operation_count == 2 && instruction.callee == nullptr) {
    instruction.callee =
        CalleeThroughGot(operations[instruction.first_operation], operations.back());
  }
  return instruction;
}

// With -fno-plt, one instruction loads the callee's address from the GOT and calls it.
const Function* BodyReader::CalleeThroughGot(const Operation& load,
                                             const Operation& transfer) const {
  if (load.code != Opcode::kLoad || load.sum.base != kNoRegister || load.sum.index != kNoRegister ||
      !transfer.transfers_control()) {
    return nullptr;
  }
  const std::optional<Address> target = program_.image.PointerAt(load.sum.constant);
  return target ? program_.debug.FunctionEnteredAt(*target) : nullptr;
}

const BodyReader::Destination& BodyReader::DestinationAt(Address address) {
  const auto [entry, is_new] = destinations_.try_emplace(address);
  Destination& destination = entry->second;
  if (!is_new) return destination;

  const Image& image = program_.image;
  const Function* around = program_.debug.FunctionAt(address);
  if (around == nullptr || (around->flags & Function::kDescribed) == 0) {
    address = StubTarget(image, abi_, *lifter_, address).value_or(address);
  }
  if (const Symbol* symbol = image.SymbolAt(address)) {
    if (address == symbol->address + symbol->local_entry) address = symbol->address;
  }
  // The kernel's retpolines are only labels in one array.
  for (const Symbol& symbol : image.SymbolsStartingAt(address)) {
    if (!destination.intrinsic) destination.intrinsic = abi_.intrinsic(image.names[symbol.name]);
  }
  if (!destination.intrinsic) destination.function = program_.debug.FunctionEnteredAt(address);
  return destination;
}

// Replaces the call or jump that ends `operations` by what the routine does.
void BodyReader::Expand(const Intrinsic& intrinsic, std::vector<Operation>& operations) const {
  const Opcode transfer = operations.back().code;
  operations.pop_back();
  if (intrinsic.kind == Intrinsic::Kind::kIndirect) {
    operations.push_back({.code = transfer, .sum = {.base = intrinsic.operand}});
    return;
  }
  RegisterSet clobbered = intrinsic.clobbered;
  if (intrinsic.kind == Intrinsic::Kind::kAtomic) {
    operations.push_back({.code = Opcode::kUpdate,
                          .target = abi_.result,
                          .width = intrinsic.width,
                          .sum = {.base = intrinsic.operand}});
    clobbered &= ~(RegisterSet{1} << abi_.result);
  }
  for (; clobbered != 0; clobbered &= clobbered - 1) {
    operations.push_back(
        {.code = Opcode::kClobber, .target = static_cast<Register>(std::countr_zero(clobbered))});
  }
  if (transfer != Opcode::kCall) {
    operations.push_back({.code = transfer == Opcode::kJump ? Opcode::kReturn : Opcode::kBranch});
  }
}

}  // namespace typesight
