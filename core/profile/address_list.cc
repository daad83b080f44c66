#include "core/profile/address_list.h"

#include <algorithm>
#include <charconv>
#include <string>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

constexpr size_t kAddressDigits = 16;

bool HasHexPrefix(std::string_view word) {
  return word.starts_with("0x") || word.starts_with("0X");
}

bool CouldBeSymbol(std::string_view word) {
  const auto fits = [](char c) {
    return absl::ascii_isalnum(c) || !absl::ascii_isascii(c) ||
           std::string_view("_.$@/*()").find(c) != std::string_view::npos;
  };
  return !word.empty() && !absl::ascii_isdigit(word.front()) && std::ranges::all_of(word, fits);
}

std::string_view Unwrap(std::string_view word, char open, char close) {
  const bool wrapped = word.size() >= 2 && word.front() == open && word.back() == close;
  return wrapped ? word.substr(1, word.size() - 2) : word;
}

// In a line of a kernel trace, "[ 12.5] RIP: 0010:schedule+0x1c/0x90 [module]", finds the place.
std::optional<std::string_view> PlaceInTrace(std::string_view text) {
  const size_t slash = std::min(text.find("/0x"), text.find("/0X"));
  if (slash == std::string_view::npos) return std::nullopt;
  const size_t begin = text.find_last_of(" \t:", slash) + 1;
  const std::string_view place = text.substr(begin, slash - begin);
  return place.find('+') != std::string_view::npos ? std::optional(place) : std::nullopt;
}

// The part of a line that is the address.
std::string_view AddressWord(std::string_view text) {
  if (const auto place = PlaceInTrace(text)) return *place;
  if (text.starts_with("=>")) text = Trim(text.substr(2));  // gdb's mark at the program counter.
  const std::string_view first(text.begin(), std::ranges::find_if(text, absl::ascii_isspace));
  const std::string_view rest = Trim(text.substr(first.size()));
  // Disassembly: "11b5:  mov …", "0x11b5 <+4>:  mov …" or "11b0 <walk>:".
  const bool has_colon = first.ends_with(':');
  const std::string_view label = first.substr(0, first.size() - (has_colon ? 1 : 0));
  if (rest.empty()) return Unwrap(Unwrap(label, '"', '"'), '<', '>');
  return (has_colon || rest.starts_with('<')) && ParseHex(label) ? label : text;
}

void ParseSymbolOffset(std::string_view symbol, std::string_view offset, AddressEntry& entry) {
  const std::optional<uint64_t> number = ParseHex(offset);
  if (!CouldBeSymbol(symbol) || !number) {
    entry.problem = "write a place in a symbol as symbol+0x1c";
  } else if (*number > 9 && std::ranges::all_of(offset, absl::ascii_isdigit)) {
    // gdb prints offsets in decimal, and other tools in hex.
    entry.problem = "the offset could be decimal or hex: write it in hex, with 0x";
  } else {
    entry.symbol = symbol;
    entry.offset = *number;
  }
}

}  // namespace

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

std::optional<uint64_t> ParseHex(std::string_view word) {
  if (HasHexPrefix(word)) word.remove_prefix(2);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number, 16);
  return error == std::errc() && end == word.end() ? std::optional(number) : std::nullopt;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line(
      text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
  return line;
}

std::optional<AddressEntry> ParseAddress(std::string_view line) {
  AddressEntry entry{.text = Trim(line.substr(0, line.find('#')))};
  if (entry.text.empty()) return std::nullopt;

  std::string_view word = entry.text;
  entry.number = ParseHex(word);
  if (!entry.number) {
    word = AddressWord(entry.text);
    entry.number = ParseHex(word);
  }
  if (entry.number) {
    // A word as long as a whole address is not worth looking up: a kernel's all start with "f".
    if (word.size() < kAddressDigits && absl::ascii_isalpha(word.front())) entry.symbol = word;
  } else if (const size_t plus = word.rfind('+'); plus != std::string_view::npos) {
    ParseSymbolOffset(Trim(word.substr(0, plus)), Trim(word.substr(plus + 1)), entry);
  } else if (CouldBeSymbol(word)) {
    entry.symbol = word;
  } else {
    entry.problem = "write one address: up to 16 hex digits, a symbol, or symbol+0x1c";
  }
  return entry;
}

std::vector<AddressEntry> ParseAddressLines(std::string_view text, uint64_t& line) {
  std::vector<AddressEntry> entries;
  entries.reserve(std::ranges::count(text, '\n') + 1);
  while (!text.empty()) {
    ++line;
    if (std::optional<AddressEntry> entry = ParseAddress(TakeLine(text))) {
      entry->line = line;
      entries.push_back(*entry);
    }
  }
  return entries;
}

std::optional<BuildId> ParseBuildId(std::string_view text) {
  text = Trim(text);
  std::string digits(text.substr(HasHexPrefix(text) ? 2 : 0));
  std::erase(digits, '-');
  return BuildId::FromHex(digits);
}

}  // namespace typesight
