#include "core/arch/x86_64/apx.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_replace.h"
#include "core/arch/x86_64/x86_64.h"

namespace typesight::x86_64 {
namespace {

constexpr uint8_t kRex2 = 0xd5;
constexpr uint8_t kEvex = 0x62;

constexpr std::array<std::string_view, 16> kConditions = {
    "o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"};

// From the number that an instruction encodes.
Register RegisterOf(unsigned encoded) {
  constexpr std::array<Register, 8> kFirst = {kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi};
  return encoded < kFirst.size() ? kFirst[encoded] : encoded;
}

std::string NameOf(Register number, unsigned size) {
  constexpr std::array<std::string_view, 8> kStems = {"a", "d", "c", "b", "si", "di", "bp", "sp"};
  if (number >= kR8) {
    return fmt::format("%r{}{}", number, size == 4 ? "d" : size == 2 ? "w" : size == 1 ? "b" : "");
  }
  return fmt::format("%{}{}{}",
                     size == 8   ? "r"
                     : size == 4 ? "e"
                                 : "",
                     kStems[number],
                     size == 1        ? "l"
                     : number <= kRbx ? "x"
                                      : "");
}

class Rewriter {
 public:
  Rewriter(Bytes prefixes, Bytes rest) : rest_(rest) {
    result_.legacy.assign(prefixes.begin(), prefixes.end());
  }

  // Its payload is M0 R4 X4 B4 W R3 X3 B3.
  ApxInstruction FromRex2() && {
    const uint8_t payload = rest_[1];
    const bool is_escaped = Bit(payload, 7) != 0;
    opcode_ = rest_[2];
    tail_.assign(rest_.begin() + 3, rest_.end());
    wide_ = Bit(payload, 3);
    reg_ = Bit(payload, 6) << 4 | Bit(payload, 2) << 3;
    index_ = Bit(payload, 5) << 4 | Bit(payload, 1) << 3;
    base_ = Bit(payload, 4) << 4 | Bit(payload, 0) << 3;
    // push, pop, xchg, mov and bswap have a form with the register in the opcode.
    const bool is_in_opcode = is_escaped ? (opcode_ & 0xf8) == 0xc8
                                         : (opcode_ & 0xf0) == 0x50 || (opcode_ & 0xf8) == 0x90 ||
                                               (opcode_ & 0xf0) == 0xb0;
    if (is_in_opcode) {
      Narrow(base_ |= opcode_ & 7, opcode_, 0);
    } else if (!tail_.empty()) {
      NarrowOperands(/*is_reg_general=*/true);
    }
    AppendRex();
    if (is_escaped) result_.legacy.push_back(0x0f);
    return Finish();
  }

  // Its payload is R3 X3 B3 R4 B4 map, W vvvv X4 pp, and z LL ND V4 aaa with NF in the first a. The
  // bits of registers are inverted, but for B4.
  std::optional<ApxInstruction> FromEvex() && {
    const auto [first, second, third] = std::tuple(rest_[1], rest_[2], rest_[3]);
    opcode_ = rest_[4];
    tail_.assign(rest_.begin() + 5, rest_.end());
    wide_ = Bit(second, 7);
    reg_ = Bit(~first, 4) << 4 | Bit(~first, 7) << 3;
    index_ = Bit(~second, 2) << 4 | Bit(~first, 6) << 3;
    base_ = Bit(first, 3) << 4 | Bit(~first, 5) << 3;
    extra_ = Bit(~third, 3) << 4 | (~second >> 3 & 15);
    const unsigned map = first & 7;
    if (map == 4) return FromPromotedInteger(second & 3, third);
    const bool was_vex = (map == 1 && (opcode_ & 0xfc) == 0x90) ||            // kmov
                         (map == 2 && opcode_ >= 0xf2 && opcode_ <= 0xf7) ||  // BMI
                         (map == 3 && opcode_ == 0xf0);                       // rorx
    if (was_vex) return FromPromotedVex(map, second & 7, third);
    return FromVector(map, first, second, third);
  }

 private:
  static unsigned Bit(unsigned byte, int position) { return byte >> position & 1; }

  ApxInstruction FromPromotedInteger(unsigned implied_prefix, uint8_t third) {
    constexpr std::array<uint8_t, 4> kImplied = {0, 0x66, 0xf3, 0xf2};
    const bool has_destination = Bit(third, 4) != 0;
    const bool has_nf = Bit(third, 2) != 0;
    const unsigned extension = tail_[0] >> 3 & 7;
    const bool is_compare =
        (opcode_ & 0xfc) == 0x38 || ((opcode_ & 0xfc) == 0x80 && extension == 7);
    const bool is_test = (opcode_ & 0xfe) == 0x84 || ((opcode_ & 0xfe) == 0xf6 && extension <= 1);
    absl::InlinedVector<uint8_t, 2> escape;
    absl::InlinedVector<uint8_t, 2> prefixes;
    if (implied_prefix != 0) prefixes.push_back(kImplied[implied_prefix]);
    if (is_compare || is_test) {
      const unsigned condition = third & 15;  // Parity gives way to "true" and "false".
      result_.mnemonic = fmt::format("{}{}", is_test ? "ctest" : "ccmp",
                                     condition == 10   ? "t"
                                     : condition == 11 ? "f"
                                                       : kConditions[condition]);
    } else if ((opcode_ == 0xff && extension == 6) || opcode_ == 0x8f) {
      result_.mnemonic = opcode_ == 0xff ? "push2" : "pop2";
      result_.second = RegisterOf(extra_);
    } else if ((opcode_ & 0xfe) == 0x60 && tail_[0] >= 0xc0) {
      // Between two registers it is new. Like adc, it makes an unknown value of its first operand.
      result_.mnemonic = "movbe";
      opcode_ = opcode_ == 0x60 ? 0x13 : 0x11;
    } else if ((opcode_ & 0xf0) == 0x40 && implied_prefix == 3) {  // setcc
      prefixes.clear();
      escape = {0x0f};
      opcode_ += 0x50;
    } else if ((opcode_ & 0xf0) == 0x40 && !has_destination) {
      // Where the condition fails, it moves 0 or nothing.
      result_.mnemonic = fmt::format("cfcmov{}", kConditions[opcode_ & 15]);
      opcode_ = has_nf ? 0x89 : 0x8b;
    } else {
      // For imul by a constant, that bit only asks to clear the upper bytes.
      const bool is_three_operands = opcode_ == 0x69 || opcode_ == 0x6b;
      if (has_destination && !is_three_operands) result_.destination = RegisterOf(extra_);
      result_.keeps_flags = has_nf && (opcode_ & 0xf0) != 0x40;
      MoveToItsOldMap(prefixes, escape);
    }
    NarrowOperands(/*is_reg_general=*/true);
    result_.legacy.insert(result_.legacy.end(), prefixes.begin(), prefixes.end());
    AppendRex();
    result_.legacy.insert(result_.legacy.end(), escape.begin(), escape.end());
    return Finish();
  }

  // Map 4 keeps the opcodes of the first map, and fits those of the others into its gaps.
  void MoveToItsOldMap(absl::InlinedVector<uint8_t, 2>& prefixes,
                       absl::InlinedVector<uint8_t, 2>& escape) {
    struct Moved {
      uint8_t opcode, old_opcode, old_prefix;
      bool has_three_bytes;
    };
    static constexpr auto kMoved = std::to_array<Moved>({
        {0x24, 0xa4},
        {0x2c, 0xac},
        {0xa5, 0xa5},
        {0xad, 0xad},  // shld and shrd
        {0xaf, 0xaf},  // imul
        {0x88, 0xb8, 0xf3},
        {0xf4, 0xbc, 0xf3},
        {0xf5, 0xbd, 0xf3},  // popcnt, tzcnt and lzcnt
        {0x60, 0xf0, 0, true},
        {0x61, 0xf1, 0, true},  // movbe
        {0xf0, 0xf0, 0xf2, true},
        {0xf1, 0xf1, 0xf2, true},  // crc32
        {0x65, 0xf5, 0, true},
        {0x66, 0xf6, 0, true},  // wruss; wrss, adcx and adox
        {0xf2, 0x82, 0, true},  // invpcid
        {0xf8, 0xf8, 0, true},
        {0xf9, 0xf9, 0, true},
        {0xfc, 0xfc, 0, true},  // Direct stores.
    });
    const auto* moved = std::ranges::find(kMoved, opcode_, &Moved::opcode);
    if ((opcode_ & 0xf0) == 0x40) escape = {0x0f};  // cmov
    if (moved == kMoved.end()) return;
    opcode_ = moved->old_opcode;
    escape = {0x0f};
    if (moved->has_three_bytes) escape.push_back(0x38);
    if (moved->old_prefix != 0) prefixes.push_back(moved->old_prefix);
  }

  ApxInstruction FromPromotedVex(unsigned map, unsigned low_bits, uint8_t third) {
    result_.keeps_flags = Bit(third, 2) != 0;
    NarrowOperands(/*is_reg_general=*/true);
    uint8_t unused = 0;
    Narrow(extra_, unused, 0);
    result_.legacy.push_back(0xc4);
    result_.legacy.push_back(InvertedHighBits() | map);
    result_.legacy.push_back(wide_ << 7 | (~extra_ & 15) << 3 | (low_bits & 3));
    return Finish();
  }

  // Vector instructions stay as they are, but for the general registers that they name.
  std::optional<ApxInstruction> FromVector(unsigned map, uint8_t first, uint8_t second,
                                           uint8_t third) {
    const bool is_scalar = (second & 3) >= 2;
    const bool converts = (opcode_ & 0xfe) == 0x2c || (opcode_ & 0xfe) == 0x78;
    const bool is_reg_general = map == 1 && (opcode_ == 0xc5 || (converts && is_scalar));
    NarrowOperands(is_reg_general);
    if (result_.stand_ins.empty()) return std::nullopt;
    result_.legacy.push_back(kEvex);
    result_.legacy.push_back(InvertedHighBits() | (is_reg_general ? 0x10 : first & 0x10) | map);
    result_.legacy.push_back(second | 4);
    result_.legacy.push_back(third);
    return Finish();
  }

  // Completes the registers' numbers from ModRM and SIB, and puts stand-ins there for new ones.
  void NarrowOperands(bool is_reg_general) {
    const unsigned mode = tail_[0] >> 6;
    const bool has_sib = mode != 3 && (tail_[0] & 7) == 4 && tail_.size() > 1;
    uint8_t& holds_base = tail_[has_sib ? 1 : 0];
    reg_ |= tail_[0] >> 3 & 7;
    base_ |= holds_base & 7;
    if (has_sib) index_ |= tail_[1] >> 3 & 7;
    if (is_reg_general) Narrow(reg_, tail_[0], 3);
    if (has_sib) Narrow(index_, tail_[1], 3);
    if (mode != 0 || (holds_base & 7) != 5) Narrow(base_, holds_base, 0);
  }

  // `number` has its low three bits at `position` in `byte`.
  void Narrow(unsigned& number, uint8_t& byte, int position) {
    if (number <= kR15) return;
    // None of these has a special encoding as a base, or is anyone's implicit operand.
    for (const unsigned free : {kR8, kR9, kR10, kR14, kR15}) {
      const auto known = std::ranges::find(result_.stand_ins, free, &ApxInstruction::StandIn::used);
      const bool is_taken = known != result_.stand_ins.end()
                                ? known->meant != number
                                : free == reg_ || free == index_ || free == base_ || free == extra_;
      if (is_taken) continue;
      if (known == result_.stand_ins.end()) {
        result_.stand_ins.push_back({static_cast<Register>(free), static_cast<Register>(number)});
      }
      number = free;
      byte = (byte & ~(7 << position)) | (free & 7) << position;
      return;
    }
  }

  uint8_t InvertedHighBits() const {
    return Bit(~reg_, 3) << 7 | Bit(~index_, 3) << 6 | Bit(~base_, 3) << 5;
  }

  void AppendRex() {
    result_.legacy.push_back(0x40 | wide_ << 3 | Bit(reg_, 3) << 2 | Bit(index_, 3) << 1 |
                             Bit(base_, 3));
  }

  ApxInstruction Finish() {
    result_.legacy.push_back(opcode_);
    result_.legacy.insert(result_.legacy.end(), tail_.begin(), tail_.end());
    return std::move(result_);
  }

  const Bytes rest_;
  ApxInstruction result_;
  uint8_t opcode_ = 0;
  absl::InlinedVector<uint8_t, 16> tail_;  // From ModRM on.
  unsigned wide_ = 0;
  // The registers, as the instruction encodes them.
  unsigned reg_ = 0;
  unsigned index_ = 0;
  unsigned base_ = 0;
  unsigned extra_ = 0;
};

}  // namespace

void ApxInstruction::Restore(std::span<Operation> operations) const {
  for (Operation& operation : operations) {
    for (Register* number :
         {&operation.target, &operation.source, &operation.sum.base, &operation.sum.index}) {
      const auto* const found = std::ranges::find(stand_ins, *number, &StandIn::used);
      if (found != stand_ins.end()) *number = found->meant;
    }
  }
}

void ApxInstruction::Restore(Disassembly& disassembly, unsigned operand_size) const {
  // A stand-in may not need the SIB byte that the new register does.
  std::vector<std::pair<std::string, std::string>> names = {{",%riz", ""}};
  for (const auto [used, meant] : stand_ins) names.emplace_back(NameOf(used, 8), NameOf(meant, 8));
  absl::StrReplaceAll(names, &disassembly.memory_operand);
  std::string& text = disassembly.text;
  absl::StrReplaceAll(names, &text);
  if (!mnemonic.empty()) text.replace(0, text.find(' '), mnemonic);
  if (keeps_flags) text.insert(0, "{nf} ");
  if (destination != kNoRegister) text += "," + NameOf(destination, operand_size);
  if (second != kNoRegister) text += "," + NameOf(second, 8);
}

std::optional<ApxInstruction> RewriteApx(Bytes code, const Encoding& encoding) {
  if (encoding.length == 0) return std::nullopt;
  const Bytes rest = code.first(encoding.length).subspan(encoding.prefix_size);
  Rewriter rewriter(code.first(encoding.prefix_size), rest);
  if (rest[0] == kRex2) return std::move(rewriter).FromRex2();
  constexpr size_t kShortestEvex = 6;
  if (rest[0] == kEvex && rest.size() >= kShortestEvex) return std::move(rewriter).FromEvex();
  return std::nullopt;
}

}  // namespace typesight::x86_64
