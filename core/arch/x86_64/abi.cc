#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/arch/x86_64/x86_64.h"

namespace typesight::x86_64 {
namespace {

constexpr std::array<Register, 6> kArguments = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};

constexpr std::array<std::string_view, 17> kNames = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                     "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                     "r12", "r13", "r14", "r15", "rip"};

std::string RegisterName(unsigned number) {
  if (number > kR15 && number < kMaxGeneralRegisters) return fmt::format("r{}", number);
  number = RegisterNumber(Cpu::kX86_64, number);  // Back to DWARF's.
  if (number < kNames.size()) return std::string(kNames[number]);
  if (number <= 32) return fmt::format("xmm{}", number - 17);
  if (number <= 40) return fmt::format("st{}", number - 33);
  if (number <= 48) return fmt::format("mm{}", number - 41);
  if (number >= 67 && number <= 82) return fmt::format("xmm{}", number - 67 + 16);
  if (number >= 118 && number <= 125) return fmt::format("k{}", number - 118);
  return fmt::format("reg{}", number);
}

// The block ends where the thread pointer points.
int64_t TlsBlockOffset(uint64_t size, uint64_t alignment) {
  return static_cast<int64_t>(-AlignUp(size, alignment));
}

// A retpoline's name ends in its register: __x86_indirect_thunk_rax, __llvm_retpoline_r11.
std::optional<Intrinsic> Retpoline(std::string_view symbol) {
  // The kernel's table of thunks starts with, and so has the address of, the one for %rax.
  const std::string_view suffix = symbol.substr(symbol.rfind('_') + 1);
  const auto* name = std::ranges::find(kNames, suffix == "array" ? "rax" : suffix);
  const auto operand = static_cast<Register>(name - kNames.begin());
  if (operand > kR15) return std::nullopt;
  return Intrinsic{.kind = Intrinsic::Kind::kIndirect, .operand = operand};
}

std::optional<Intrinsic> FindIntrinsic(std::string_view symbol) {
  if (symbol == "__fentry__") return Intrinsic{};
  if (symbol == "mcount" || symbol == "_mcount") return Intrinsic{.clobbered = SetOf(kR10, kR11)};
  if (symbol.starts_with("__x86_indirect_") || symbol.starts_with("__llvm_retpoline_") ||
      symbol.starts_with("__llvm_external_retpoline_") || symbol.starts_with("__llvm_lvi_thunk_")) {
    return Retpoline(symbol);
  }
  if (symbol == "__x86_return_thunk") return Intrinsic{.kind = Intrinsic::Kind::kReturn};
  return std::nullopt;
}

// Leaves out segments, branch hints, operand and address sizes, and REX.
ByteReader WithoutPrefixes(Bytes code) {
  const auto opcode = std::ranges::find_if(code, [](uint8_t byte) {
    return byte != 0x2e && byte != 0x3e && (byte & 0xfc) != 0x64 && (byte & 0xf0) != 0x40;
  });
  ByteReader rest({opcode, code.end()});
  // REX2, unless it selects the second map of opcodes.
  if (rest.rest().size() > 2 && opcode[0] == 0xd5 && opcode[1] < 0x80) rest.Take(2);
  return rest;
}

// A cmp or test, and then a conditional jump.
bool AreFused(Bytes first, Bytes second) {
  const auto [jump, long_jump] = WithoutPrefixes(second).Fixed<std::array<uint8_t, 2>>();
  if ((jump & 0xf0) != 0x70 && (jump != 0x0f || (long_jump & 0xf0) != 0x80)) return false;
  const auto [opcode, mod_rm] = WithoutPrefixes(first).Fixed<std::array<uint8_t, 2>>();
  const int extension = mod_rm >> 3 & 7;
  return (opcode & 0xfc) == 0x38 || ((opcode & 0xfc) == 0x80 && extension == 7) ||
         (opcode & 0xfe) == 0x84 || ((opcode & 0xfe) == 0xf6 && extension == 0);
}

}  // namespace

constinit const Abi kAbi = {
    .register_count = kR15 + 1,
    .stack_pointer = kRsp,
    .frame_pointer = FramePointerOf(Cpu::kX86_64),
    .toc_pointer = kNoRegister,
    .entry_cfa_offset = 8,
    .arguments = kArguments,
    .result = kRax,
    .second_result = kRdx,
    .result_address = kRdi,
    .caller_saved = SetOf(kRax, kRdx, kRcx, kRsi, kRdi) | RegisterRange(kR8, kR11) |
                    RegisterRange(kR15 + 1, kMaxGeneralRegisters - 1),
    .floats_take_argument_registers = false,
    .large_records_by_address = false,
    .thread_canary_offset = 0x28,
    .per_cpu_canary_offset = 0x28,
    .tls_block_offset = TlsBlockOffset,
    .intrinsic = FindIntrinsic,
    .register_name = RegisterName,
    .are_fused = AreFused,
};

}  // namespace typesight::x86_64
