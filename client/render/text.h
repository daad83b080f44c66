// Text for a terminal.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/utf8.h"

namespace typesight {

enum class Style : uint8_t { kPlain, kHeading, kDim, kType, kMember, kProblem };

// Writes control characters as \xNN, so that text from a binary cannot drive the terminal.
std::string Printable(std::string_view text);

// Applies styles, or leaves text as it is where there is no colour.
class Painter {
 public:
  explicit Painter(bool colour = false) : colour_(colour) {}

  // The result is printable.
  std::string operator()(Style style, std::string_view text) const;

 private:
  bool colour_;
};

inline void AppendText(std::string_view text, fmt::memory_buffer& out) {
  // The buffer's own append copies byte by byte.
  out.resize(out.size() + text.size());
  text.copy(out.end() - text.size(), text.size());
}

// Counts the characters, not the bytes, of UTF-8.
size_t DisplayWidth(std::string_view text);

// At most `width` characters. The middle goes, since both ends of a name tell.
std::string Elided(std::string_view text, size_t width);

// Lines of at most `width` characters, as far as spaces allow, each with its newline. Those after
// the first start with `indent` spaces.
std::string Wrapped(std::string_view text, size_t width, size_t indent);

// "0x11b5".
std::string Hex(uint64_t number);

// "1,234,567".
std::string Grouped(uint64_t number);

// "1 byte", "1,024 bytes".
std::string Counted(uint64_t count, std::string_view noun);

// It is 0 where `whole` is.
inline double Fraction(double part, double whole) { return whole > 0 ? part / whole : 0; }

// "12.3%".
std::string Percent(double part, double whole);

}  // namespace typesight
