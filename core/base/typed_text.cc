#include "core/base/typed_text.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

std::optional<uint64_t> ParseDigits(std::string_view word, int base) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number, base);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

bool HasHexPrefix(std::string_view word) {
  return word.starts_with("0x") || word.starts_with("0X");
}

std::string_view Trim(std::string_view text) {
  // A byte-order mark, which lands on any line when files are joined, and a no-break space.
  constexpr std::string_view kInvisible[] = {" ", "\t", "\r", "\n", "\xef\xbb\xbf", "\xc2\xa0"};
  if (!text.empty() && absl::ascii_isalnum(text.front()) && absl::ascii_isalnum(text.back())) {
    return text;
  }
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kInvisible) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line(
      text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line;
}

std::string_view TakeWord(std::string_view& text) {
  const auto start = std::ranges::find_if_not(text, absl::ascii_isblank);
  const std::string_view word(start, std::find_if(start, text.end(), absl::ascii_isblank));
  text = {word.end(), text.end()};
  return word;
}

std::optional<uint64_t> ParseDecimal(std::string_view word) { return ParseDigits(word, 10); }

std::optional<uint64_t> ParseHex(std::string_view word) {
  return ParseDigits(word.substr(HasHexPrefix(word) ? 2 : 0), 16);
}

std::optional<BuildId> ParseBuildId(std::string_view text) {
  text = Trim(text);
  std::string digits(text.substr(HasHexPrefix(text) ? 2 : 0));
  std::erase(digits, '-');
  return BuildId::FromHex(digits);
}

}  // namespace typesight
