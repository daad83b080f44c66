#include "core/flow/code/stubs.h"

#include <array>
#include <memory>
#include <vector>

namespace typesight {
namespace {

// The longest stubs, those of ppc64le, have fewer.
constexpr int kMaxStubInstructions = 8;
constexpr uint64_t kPltEntrySize = 16;  // Those of .plt.got may be half as long.

bool ReachesInstruction(const Image& image, Lifter& lifter, Address from, Address to) {
  std::vector<Operation> operations;
  while (from < to) from += lifter.Lift(image.BytesAt(from), from, operations);
  return from == to;
}

}  // namespace

std::optional<Address> StubTarget(const Image& image, const Abi& abi, Lifter& lifter,
                                  Address stub) {
  std::array<std::optional<Address>, 256> known;
  known[kNoRegister] = 0;
  if (abi.toc_pointer != kNoRegister) known[abi.toc_pointer] = image.traits().toc;
  std::vector<Operation> operations;
  for (int count = 0; count < kMaxStubInstructions; ++count) {
    const Bytes bytes = image.BytesAt(stub);
    if (bytes.empty()) break;
    operations.clear();
    stub += lifter.Lift(bytes, stub, operations);
    for (const Operation& operation : operations) {
      std::optional<Address> value =
          operation.sum.index == kNoRegister ? known[operation.sum.base] : std::nullopt;
      if (value) *value += operation.sum.constant;
      if (operation.transfers_control()) {
        const bool is_indirect = operation.sum.base != kNoRegister;
        return operation.code == Opcode::kJump && is_indirect ? value : std::nullopt;
      }
      if (operation.target == kNoRegister) continue;
      known[operation.target] = operation.code == Opcode::kAssign          ? value
                                : operation.code == Opcode::kLoad && value ? image.PointerAt(*value)
                                                                           : std::nullopt;
    }
  }
  return std::nullopt;
}

const Symbol* PltReader::CalleeAt(Address address) {
  const Section* section = image_.SectionAt(address);
  const Abi* abi = AbiOf(image_.traits().cpu);
  if (section == nullptr || section->kind != SectionKind::kStubs || section->has_contents == 0 ||
      abi == nullptr) {
    return nullptr;
  }
  if (!lifter_) lifter_ = Lifter::For(image_.traits().cpu, image_.traits().is_kernel != 0);
  const Address entry = address - (address - section->range.begin) % kPltEntrySize;
  const Address half = entry + kPltEntrySize / 2;
  std::optional<Address> target;
  if (address >= half && ReachesInstruction(image_, *lifter_, entry, half)) {
    target = StubTarget(image_, *abi, *lifter_, half);
  }
  if (!target) target = StubTarget(image_, *abi, *lifter_, entry);
  const Symbol* symbol = target ? image_.SymbolAt(*target) : nullptr;
  return symbol != nullptr && symbol->address == target ? symbol : nullptr;
}

}  // namespace typesight
