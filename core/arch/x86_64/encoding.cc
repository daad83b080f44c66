#include "core/arch/x86_64/encoding.h"

#include <algorithm>
#include <string_view>

#include "core/base/cpu.h"

namespace typesight::x86_64 {
namespace {

// What follows each opcode, in rows of 16 as in appendix A of Intel's manual:
//   .  nothing           m  ModRM             j  8-bit distance    p  this is a prefix
//   b  8-bit immediate   B  ModRM, then b     J  32-bit distance   r  this is a REX prefix
//   z  16 or 32 bits     Z  ModRM, then z     a  absolute address  >  more of the opcode
//   w  16 bits           t  B for test, or m  e  24 bits           x  invalid
//   v  up to 64 bits     T  Z for test, or m  c  ModRM that always names a register
constexpr std::string_view kOneByteOpcodes =
    "mmmmbzxxmmmmbzx>"
    "mmmmbzxxmmmmbzxx"
    "mmmmbzpxmmmmbzpx"
    "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr"
    "................"
    "xx>mppppzZbB...."
    "jjjjjjjjjjjjjjjj"
    "BZxBmmmmmmmmmmm>"
    "..........x....."
    "aaaa....bz......"
    "bbbbbbbbvvvvvvvv"
    "BBw.>>BZe.w..bx."
    "mmmmx>x.mmmmmmmm"
    "jjjjbbbbJJxj...."
    "p.pp..tT......mm";

constexpr std::string_view kTwoByteOpcodes =
    "mmmmx.....x.xm.B"
    "mmmmmmmmmmmmmmmm"
    "ccccxxxxmmmmmmmm"
    "......x.>x>xxxxx"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "BBBBmmm.mmxxmmmm"
    "JJJJJJJJJJJJJJJJ"
    "mmmmmmmmmmmmmmmm"
    "...mBmcc...mBmmm"
    "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";

static_assert(kOneByteOpcodes.size() == 256 && kTwoByteOpcodes.size() == 256);

class Scanner {
 public:
  explicit Scanner(Bytes code)
      : code_(code.first(std::min<size_t>(code.size(), kLongestInstruction))) {}

  Encoding Scan() {
    const uint8_t opcode = SkipPrefixes();
    encoding_.prefix_size = position_ - 1;
    char form = kOneByteOpcodes[opcode];
    if (form == '>') form = LongOpcode(opcode);
    if (form == 'x') return {};
    Operands(form);
    if (position_ > code_.size()) return {};
    encoding_.length = position_;
    return encoding_;
  }

 private:
  uint8_t Peek() const { return position_ < code_.size() ? code_[position_] : 0; }

  uint8_t Next() {
    const uint8_t byte = Peek();
    ++position_;
    return byte;
  }

  uint8_t SkipPrefixes() {
    while (true) {
      const uint8_t byte = Next();
      const char form = kOneByteOpcodes[byte];
      if (form != 'p' && form != 'r') return byte;
      wide_ = form == 'r' && (byte & 8) != 0;
      short_operand_ |= byte == 0x66;
      has_f2_ |= byte == 0xf2;
      short_address_ |= byte == 0x67;
      // %fs:0 means more than its address says.
      plain_displacement_ &= byte != 0x64;
    }
  }

  char LongOpcode(uint8_t first) {
    if (first == 0x0f) return EscapedOpcode();
    if (first == 0xc5) return VectorOpcode(/*map=*/1, /*prefix_size=*/1);
    if (first == 0xc4) return VectorOpcode(Peek() & 0x1f, 2);
    if (first == 0x8f) return (Peek() & 0x1f) < 8 ? 'm' : VectorOpcode(Peek() & 0x1f, 2);
    if (first == 0xd5) return Rex2Opcode();
    plain_displacement_ = false;  // EVEX multiplies it by the size of the operand.
    if ((Peek() & 7) == 4) return PromotedOpcode();
    return VectorOpcode(Peek() & 7, 3);
  }

  char EscapedOpcode() {
    const uint8_t second = Next();
    if (second == 0x78 && (short_operand_ || has_f2_)) return 'e';  // extrq and insertq
    if (kTwoByteOpcodes[second] != '>') return kTwoByteOpcodes[second];
    ++position_;
    return second == 0x38 ? 'm' : 'B';
  }

  char Rex2Opcode() {
    const uint8_t payload = Next();
    wide_ = (payload & 8) != 0;
    const char form = (payload >= 0x80 ? kTwoByteOpcodes : kOneByteOpcodes)[Next()];
    return form == 'p' || form == 'r' || form == '>' ? 'x' : form;
  }

  // EVEX's map 4 has the integer instructions that APX gives a third operand or no flags.
  char PromotedOpcode() {
    ++position_;
    const uint8_t second = Next();
    wide_ = second >= 0x80;
    short_operand_ = (second & 3) == 1;
    ++position_;
    const uint8_t opcode = Next();
    if (opcode == 0x24 || opcode == 0x2c) return 'B';  // shld and shrd
    const char form = kOneByteOpcodes[opcode];
    return form == 'B' || form == 'Z' || form == 't' || form == 'T' ? form : 'm';
  }

  // VEX, EVEX and XOP name a map of opcodes.
  char VectorOpcode(unsigned map, size_t prefix_size) {
    position_ += prefix_size;
    const uint8_t opcode = Next();
    if (map == 1 && opcode == 0x77) return '.';  // vzeroupper
    if (map == 1) return kTwoByteOpcodes[opcode] == 'B' ? 'B' : 'm';
    if (map == 2 || map == 5 || map == 6 || map == 9) return 'm';
    if (map == 3 || map == 8) return 'B';
    return map == 7 || map == 10 ? 'Z' : 'x';
  }

  void Operands(char form) {
    const size_t word = short_operand_ && !wide_ ? 2 : 4;
    const bool is_test = (Peek() & 0x30) == 0;
    // clang-format off
    switch (form) {
      case 'b': case 'c': position_ += 1; break;
      case 'w': position_ += 2; break;
      case 'e': position_ += 3; break;
      case 'z': position_ += word; break;
      case 'v': position_ += wide_ ? 8 : word; break;
      case 'a': position_ += short_address_ ? 4 : 8; break;
      case 'j': Displacement(1); break;
      case 'J': Displacement(4); break;
      case 'm': ModRm(0); break;
      case 'B': ModRm(1); break;
      case 'Z': ModRm(word); break;
      case 't': ModRm(is_test ? 1 : 0); break;
      case 'T': ModRm(is_test ? word : 0); break;
      default: break;
    }
    // clang-format on
  }

  void ModRm(size_t immediate_size) {
    const uint8_t byte = Next();
    if (const unsigned mode = byte >> 6; mode != 3) {
      const unsigned base = ((byte & 7) == 4 ? Next() : byte) & 7;
      if (mode == 1) Displacement(1);
      if (mode == 2 || (mode == 0 && base == 5)) Displacement(4);
    }
    position_ += immediate_size;
  }

  void Displacement(uint8_t size) {
    if (plain_displacement_) {
      encoding_.displacement_offset = position_;
      encoding_.displacement_size = size;
    }
    position_ += size;
  }

  Bytes code_;
  size_t position_ = 0;
  bool wide_ = false;
  bool short_operand_ = false;
  bool has_f2_ = false;
  bool short_address_ = false;
  bool plain_displacement_ = true;
  Encoding encoding_;
};

}  // namespace

Encoding ScanEncoding(Bytes code) { return Scanner(code).Scan(); }

}  // namespace typesight::x86_64
