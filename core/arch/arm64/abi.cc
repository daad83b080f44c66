#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/arch/arm64/arm64.h"

namespace typesight::arm64 {
namespace {

constexpr std::array<Register, 8> kArguments = {0, 1, 2, 3, 4, 5, 6, 7};

std::string RegisterName(unsigned number) {
  if (number < kSp) return fmt::format("x{}", number);
  if (number == kSp) return "sp";
  if (number >= 48 && number < 64) return fmt::format("p{}", number - 48);
  if (number >= 64 && number < 96) return fmt::format("v{}", number - 64);
  if (number >= 96 && number < 128) return fmt::format("z{}", number - 96);
  return fmt::format("reg{}", number);
}

// The block follows a control block of 16 bytes.
int64_t TlsBlockOffset(uint64_t /*size*/, uint64_t alignment) {
  return static_cast<int64_t>(AlignUp(16, alignment));
}

// Such as "ldadd4_acq_rel". The address comes after the values, of which a swap has two.
std::optional<Intrinsic> OutlineAtomic(std::string_view name) {
  for (const std::string_view verb : {"cas", "swp", "ldadd", "ldclr", "ldeor", "ldset"}) {
    if (!name.starts_with(verb)) continue;
    uint8_t width = 0;
    std::from_chars(name.data() + verb.size(), name.data() + name.size(), width);
    if (width == 0) break;
    const int values = (verb == "cas" ? 2 : 1) * (width == 16 ? 2 : 1);
    return Intrinsic{.kind = Intrinsic::Kind::kAtomic,
                     .operand = static_cast<Register>(values),
                     .width = width,
                     .clobbered = RegisterRange(0, width == 16 ? 1 : 0) | RegisterRange(14, 17) |
                                  SetOf(kLinkRegister)};
  }
  return std::nullopt;
}

std::optional<Intrinsic> FindIntrinsic(std::string_view symbol) {
  constexpr std::string_view kAtomicPrefix = "__aarch64_";
  if (symbol.starts_with(kAtomicPrefix)) return OutlineAtomic(symbol.substr(kAtomicPrefix.size()));
  if (symbol == "_mcount") {
    return Intrinsic{.clobbered = RegisterRange(9, 17) | SetOf(0, kLinkRegister)};
  }
  return std::nullopt;
}

}  // namespace

constinit const Abi kAbi = {
    .register_count = kSp + 1,
    .stack_pointer = kSp,
    .frame_pointer = FramePointerOf(Cpu::kArm64),
    .toc_pointer = kNoRegister,
    .entry_cfa_offset = 0,
    .arguments = kArguments,
    .result = 0,
    .second_result = 1,
    .result_address = 8,
    .caller_saved = RegisterRange(0, 18) | SetOf(kLinkRegister),
    .floats_take_argument_registers = false,
    .large_records_by_address = true,
    .thread_canary_offset = std::nullopt,
    .per_cpu_canary_offset = std::nullopt,
    .tls_block_offset = TlsBlockOffset,
    .intrinsic = FindIntrinsic,
    .register_name = RegisterName,
};

}  // namespace typesight::arm64
