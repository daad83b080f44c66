// x86-64, in the System V ABI.
//
// Integers and pointers are passed in %rdi, %rsi, %rdx, %rcx, %r8 and %r9 and returned in %rax. A
// result that needs memory has its address passed first, and large records are copied onto the
// stack. %rbx, %rbp and %r12 to %r15 survive a call. The call pushes its return address, so a
// function starts with the CFA at %rsp+8.
//
// Most instructions can take one operand from memory, at base + index * scale + displacement or at
// a distance from the next instruction. A write to a 32-bit register clears the upper half; a write
// to 8 or 16 bits keeps the rest, which we then count as a number of that width.
//
// %fs points at the thread's control block: its first word is its own address, the stack
// protector's guard is at 0x28, and the executable's thread-local variables lie just below it. The
// kernel reaches per-CPU variables through %gs in the same way, and to defeat speculation it
// replaces indirect calls and returns with direct jumps to thunks (see abi.cc).

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"
#include "core/arch/decoder.h"
#include "core/arch/emitter.h"
#include "core/arch/x86_64/apx.h"
#include "core/arch/x86_64/encoding.h"
#include "core/arch/x86_64/syntax.h"
#include "core/arch/x86_64/translate.h"
#include "core/arch/x86_64/x86_64.h"
#include "core/base/bits.h"

namespace typesight::x86_64 {
namespace {

// Capstone adds a vector comparison's predicate to its id, which makes cmpordps a cmpxchg16b.
void RepairComparison(cs_insn& instruction) {
  const cs_x86& details = instruction.detail->x86;
  if (details.sse_cc == X86_SSE_CC_INVALID && details.avx_cc == X86_AVX_CC_INVALID &&
      details.xop_cc == X86_XOP_CC_INVALID) {
    return;
  }
  const bool on_integers = std::string_view(instruction.mnemonic).starts_with("vp");
  instruction.id = on_integers ? X86_INS_VPCMPD : X86_INS_VCMPPS;
}

// Capstone takes the matrix that these broadcast for a byte, and so scales the displacement
// wrongly.
void RepairAffineBroadcast(cs_insn& instruction) {
  if (instruction.id != X86_INS_VGF2P8AFFINEQB && instruction.id != X86_INS_VGF2P8AFFINEINVQB) {
    return;
  }
  cs_x86& details = instruction.detail->x86;
  for (cs_x86_op& operand : std::span(details.operands, details.op_count)) {
    if (operand.type != X86_OP_MEM || operand.size != 1) continue;
    operand.size = 8;
    if (details.modrm >> 6 == 1) operand.mem.disp *= 8;
  }
}

// Capstone is slow, and programs repeat themselves: apart from their displacements, few
// instructions are new. So an instruction is lifted by looking up its shape, with the displacement
// zeroed, and adding that back.
class ShapeLifter final : public Lifter {
 public:
  explicit ShapeLifter(bool is_kernel) : is_kernel_(is_kernel) {}

  size_t Lift(Bytes code, Address address, std::vector<Operation>& operations) override {
    const Encoding encoding = ScanEncoding(code);
    if (encoding.length == 0) {
      Emitter(operations).ClobberAll(kAllRegisters);
      return 1;
    }
    Shape shape = LoadShape(code) & LowBytes<Shape>(encoding.length);
    const int64_t displacement = TakeDisplacement(encoding, shape);

    const Lifted& lifted = Find(shape, encoding.length);
    const size_t first = operations.size();
    for (uint32_t i = 0; i < lifted.count; ++i) operations.push_back(pool_[lifted.first + i]);
    if (const auto& use = lifted.displacement_use) {
      int64_t& constant = operations[first + use->operation].sum.constant;
      constant = WrappingAdd(WrappingAdd(constant, displacement), use->relative ? address : 0);
    }
    return encoding.length;
  }

  Disassembly Disassemble(Bytes code, Address address) override {
    const std::optional<ApxInstruction> apx = RewriteApx(code, ScanEncoding(code));
    const cs_insn* instruction = printer_.Decode(apx ? Bytes(apx->legacy) : code, address);
    if (instruction == nullptr) return {.text = "(bad)"};
    Disassembly disassembly = InObjdumpSyntax(*instruction, printer_.NameOf(*instruction));
    const cs_x86& details = instruction->detail->x86;
    if (apx) apx->Restore(disassembly, details.operands[std::max(details.op_count - 1, 0)].size);
    return disassembly;
  }

 private:
  using Shape = absl::uint128;  // The first byte is the lowest.
  static_assert(sizeof(Shape) > kLongestInstruction && std::endian::native == std::endian::little);

  struct Lifted {
    uint32_t first = 0;  // In pool_.
    uint8_t count = 0;
    std::optional<DisplacementUse> displacement_use;
  };

  // Keeps the memory of one lifter to about 16 MiB.
  static constexpr size_t kMaxPooledOperations = size_t{1} << 18;

  static Shape LoadShape(Bytes code) {
    if (code.size() >= sizeof(Shape)) return ByteReader(code).Fixed<Shape>();
    std::array<uint8_t, sizeof(Shape)> padded{};
    std::ranges::copy(code, padded.begin());
    return std::bit_cast<Shape>(padded);
  }

  static int64_t TakeDisplacement(const Encoding& encoding, Shape& shape) {
    if (encoding.displacement_size == 0) return 0;
    const int shift = 8 * encoding.displacement_offset;
    const Shape number = shape >> shift & LowBytes<Shape>(encoding.displacement_size);
    shape ^= number << shift;
    return SignExtend(absl::Uint128Low64(number), 8 * encoding.displacement_size);
  }

  const Lifted& Find(Shape shape, size_t length) {
    if (pool_.size() + shapes_.size() > kMaxPooledOperations) {
      pool_.clear();
      shapes_.clear();
    }
    const auto [entry, is_new] = shapes_.try_emplace(shape);
    if (is_new) {
      const auto bytes = std::bit_cast<std::array<uint8_t, sizeof(Shape)>>(shape);
      entry->second = LiftShape(Bytes(bytes).first(length));
    }
    return entry->second;
  }

  Lifted LiftShape(Bytes code) {
    Lifted lifted = {.first = static_cast<uint32_t>(pool_.size())};
    Emitter emit(pool_);
    const std::optional<ApxInstruction> apx = RewriteApx(code, ScanEncoding(code));
    const Bytes known = apx ? Bytes(apx->legacy) : code;
    cs_insn* instruction = decoder_.Decode(known, 0);
    // Capstone takes ud0 and ud1 to end before their operands.
    if (instruction != nullptr &&
        (instruction->size == known.size() || instruction->id == X86_INS_UD0 ||
         instruction->id == X86_INS_UD1)) {
      instruction->size = code.size();
      RepairComparison(*instruction);
      RepairAffineBroadcast(*instruction);
      lifted.displacement_use = Translate(*instruction, decoder_.NameOf(*instruction), is_kernel_,
                                          apx ? apx->destination : kNoRegister, emit);
      if (apx && apx->second != kNoRegister) {
        const bool pops = instruction->id == X86_INS_POP;
        emit.Assign(kRsp, {.base = kRsp, .constant = pops ? 8 : -8});
        if (pops) emit.Clobber(apx->second);
      }
      if (apx) apx->Restore(std::span(pool_).subspan(lifted.first));
    } else {
      emit.ClobberAll(kAllRegisters);
    }
    lifted.count = emit.size();
    return lifted;
  }

  const bool is_kernel_;
  Decoder decoder_{CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_INTEL};
  Decoder printer_{CS_ARCH_X86, CS_MODE_64, CS_OPT_SYNTAX_ATT};
  absl::flat_hash_map<Shape, Lifted> shapes_;
  std::vector<Operation> pool_;
};

}  // namespace

std::unique_ptr<Lifter> NewLifter(bool is_kernel) {
  return std::make_unique<ShapeLifter>(is_kernel);
}

}  // namespace typesight::x86_64
