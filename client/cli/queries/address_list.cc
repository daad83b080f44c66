#include "client/cli/queries/address_list.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/typed_text.h"

namespace typesight {
namespace {

constexpr size_t kAddressDigits = 16;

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

}  // namespace typesight
