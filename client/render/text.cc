#include "client/render/text.h"

#include <fmt/color.h>
#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace
namespace {

fmt::text_style TerminalStyle(Style style) {
  switch (style) {
    case Style::kPlain:
      return {};
    case Style::kHeading:
      return fmt::emphasis::bold;
    case Style::kDim:
      return fmt::emphasis::faint;
    case Style::kType:
      return fg(fmt::terminal_color::cyan);
    case Style::kMember:
      return fg(fmt::terminal_color::green);
    case Style::kProblem:
      return fg(fmt::terminal_color::yellow);
  }
  return {};
}

// U+0080 to U+009F, in UTF-8.
bool StartsWithC1Control(std::string_view text) {
  return text.size() >= 2 && text[0] == '\xc2' && (text[1] & 0xe0) == 0x80;
}

}  // namespace

std::string Printable(std::string_view text) {
  if (IsPrintableAscii(text)) return std::string(text);
  std::string printable;
  printable.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_c1 = StartsWithC1Control(text.substr(at));
    at += is_c1 ? 1 : 0;
    if (is_c1 || absl::ascii_iscntrl(text[at])) {
      printable += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[at]));
    } else {
      printable += text[at];
    }
  }
  return printable;
}

std::string Painter::operator()(Style style, std::string_view text) const {
  if (!colour_ || text.empty()) return Printable(text);
  return fmt::format(TerminalStyle(style), "{}", Printable(text));
}

std::string Hex(uint64_t number) { return fmt::format("{:#x}", number); }

std::string Grouped(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(count), noun, count == 1 ? "" : "s");
}

std::string Percent(double part, double whole) {
  return fmt::format("{:.1f}%", 100 * Fraction(part, whole));
}

size_t DisplayWidth(std::string_view text) {
  if (IsPrintableAscii(text)) return text.size();
  return std::ranges::count_if(text, StartsCharacter);
}

std::string Elided(std::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  size_t head = width / 2;
  size_t tail = text.size() - (width - head - 1);
  while (head > 0 && !StartsCharacter(text[head])) --head;
  while (tail < text.size() && !StartsCharacter(text[tail])) ++tail;
  return fmt::format("{}…{}", text.substr(0, head), text.substr(tail));
}

std::string Wrapped(std::string_view text, size_t width, size_t indent) {
  std::string lines;
  for (size_t room = width; text.size() > room; room = width - indent) {
    size_t space = text.rfind(' ', room);
    if (space == std::string_view::npos || space <= text.find_first_not_of(' ')) {
      space = text.find(' ', room);
    }
    if (space == std::string_view::npos) break;
    lines.append(text.substr(0, space)).append("\n").append(indent, ' ');
    text.remove_prefix(space + 1);
  }
  return lines.append(text).append("\n");
}

}  // namespace typesight
