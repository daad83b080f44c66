#include <fmt/format.h>

#include <array>
#include <charconv>

#include "core/arch/ppc64le/ppc64le.h"

namespace typesight::ppc64le {
namespace {

constexpr std::array<Register, 8> kArguments = {3, 4, 5, 6, 7, 8, 9, 10};

// The thread pointer lies this far into the block, so that signed 16-bit offsets reach more of it.
constexpr int64_t kThreadPointerBias = 0x7000;

std::string RegisterName(unsigned number) {
  if (number < 32) return fmt::format("r{}", number);
  if (number < 64) return fmt::format("f{}", number - 32);
  if (number == 65) return "lr";
  if (number == 66) return "ctr";
  if (number >= 68 && number < 76) return fmt::format("cr{}", number - 68);
  if (number >= 77 && number < 109) return fmt::format("v{}", number - 77);
  return fmt::format("reg{}", number);
}

int64_t TlsBlockOffset(uint64_t /*size*/, uint64_t /*alignment*/) { return -kThreadPointerBias; }

// Code that is optimised for size shares its prologues and epilogues: _savegpr0_28 saves r28 to
// r31. The restorers that also reload the link register are jumped to, and return for their caller.
std::optional<Intrinsic> FindIntrinsic(std::string_view symbol) {
  if (symbol == "_mcount") return Intrinsic{.clobbered = SetOf(0, 11, 12)};

  const size_t last = symbol.rfind('_');
  Register first = 0;
  std::from_chars(symbol.data() + (last + 1), symbol.data() + symbol.size(), first);
  if (first < 14 || first > 31) return std::nullopt;
  const std::string_view family = symbol.substr(0, last);
  if (family == "_savegpr0" || family == "_savegpr1" || family == "_savefpr") return Intrinsic{};
  if (family == "_savevr" || family == "_restvr") return Intrinsic{.clobbered = SetOf(12)};
  if (family == "_restgpr1") return Intrinsic{.clobbered = RegisterRange(first, 31)};
  if (family == "_restgpr0" || family == "_restfpr") {
    return Intrinsic{.kind = Intrinsic::Kind::kReturn};
  }
  return std::nullopt;
}

}  // namespace

constinit const Abi kAbi = {
    .register_count = 32,
    .stack_pointer = 1,
    .frame_pointer = FramePointerOf(Cpu::kPpc64le),
    .toc_pointer = 2,
    .entry_cfa_offset = 0,
    .arguments = kArguments,
    .result = 3,
    .second_result = 4,
    .result_address = 3,
    .caller_saved = kVolatileRegisters,
    .floats_take_argument_registers = true,
    .large_records_by_address = false,
    .thread_canary_offset = -kThreadPointerBias - 16,
    .per_cpu_canary_offset = std::nullopt,
    .tls_block_offset = TlsBlockOffset,
    .intrinsic = FindIntrinsic,
    .register_name = RegisterName,
};

}  // namespace typesight::ppc64le
