#include "client/render/short_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace typesight {
namespace {

constexpr int kDeepestTemplate = 64;

// Abseil's is named after its release, as in "absl::lts_20230802::".
std::string WithoutInlineNamespaces(std::string_view name) {
  if (name.find(':') == std::string_view::npos) return std::string(name);
  std::string text = absl::StrReplaceAll(
      std::string(name), {{"std::__cxx11::", "std::"}, {"std::__1::", "std::"}, {"::_V2::", "::"}});
  constexpr std::string_view kAbseil = "absl::";
  for (size_t at = 0; (at = text.find(kAbseil, at)) != std::string::npos;) {
    at += kAbseil.size();
    const std::string_view rest = std::string_view(text).substr(at);
    const size_t end = rest.find("::");
    if ((rest.starts_with("lts_") || rest.starts_with("debian")) && end != std::string::npos) {
      text.erase(at, end + 2);
    }
  }
  return text;
}

// Whether a template of the libraries would have this last argument if none were given.
bool IsDefault(std::string_view argument, std::string_view first) {
  constexpr std::array kOfFirst = {
      "std::char_traits", "std::default_delete",      "std::deque", "std::equal_to", "std::hash",
      "std::less",        "absl::hash_internal::Hash"};
  constexpr std::array kAnyOf = {"std::allocator<", "absl::container_internal::StringHash",
                                 "absl::container_internal::StringEq",
                                 "absl::container_internal::HashEq<", "(__gnu_cxx::_Lock_policy)2"};
  return std::ranges::any_of(kAnyOf, [&](auto start) { return argument.starts_with(start); }) ||
         std::ranges::any_of(
             kOfFirst, [&](auto name) { return argument == fmt::format("{}<{}>", name, first); });
}

// Appends `arguments` to `text`, which ends in the template's name.
void AppendArguments(std::vector<std::string> arguments, std::string& text) {
  const std::string_view name = std::string_view(text).substr(text.find_last_of(" (*&") + 1);
  const bool has_defaults = name.starts_with("std::") || name.starts_with("absl::");
  // Any argument of these is the program's choice.
  const bool is_list = name == "std::pair" || name == "std::tuple" || name == "std::variant";
  while (has_defaults && !is_list && arguments.size() > 1 &&
         IsDefault(arguments.back(), arguments.front())) {
    arguments.pop_back();
  }
  if (name.starts_with("std::basic_string") && arguments == std::vector<std::string>{"char"}) {
    text.erase(text.rfind("basic_"), std::string_view("basic_").size());
  } else {
    text += fmt::format("<{}>", fmt::join(arguments, ", "));
  }
}

// Takes from `rest` up to the end of one argument, or at the top all of it.
std::string Shorten(std::string_view& rest, int depth) {
  std::string text;
  for (int parentheses = 0; !rest.empty();) {
    const char next = rest.front();
    if (depth > 0 && parentheses == 0 && (next == ',' || next == '>')) break;
    rest.remove_prefix(1);
    parentheses += next == '(' ? 1 : next == ')' && parentheses > 0 ? -1 : 0;
    const bool follows_name =
        !text.empty() && (absl::ascii_isalnum(text.back()) || text.back() == '_');
    if (next != '<' || !follows_name || text.ends_with("operator") || depth == kDeepestTemplate) {
      text += next;
      continue;
    }
    std::vector<std::string> arguments;
    for (bool has_more = true; has_more && !rest.empty();
         rest.remove_prefix(rest.empty() ? 0 : 1)) {
      arguments.push_back(Shorten(rest, depth + 1));
      absl::StripAsciiWhitespace(&arguments.back());
      has_more = rest.starts_with(',');
    }
    AppendArguments(std::move(arguments), text);
  }
  return text;
}

}  // namespace

std::string ShortName(std::string_view name) {
  if (name.find('<') == std::string_view::npos) return WithoutInlineNamespaces(name);
  // GCC's spellings of the integers.
  const std::string plain = absl::StrReplaceAll(WithoutInlineNamespaces(name),
                                                {{"long long unsigned int", "unsigned long long"},
                                                 {"long unsigned int", "unsigned long"},
                                                 {"short unsigned int", "unsigned short"},
                                                 {" long int", " long"},
                                                 {"<long int", "<long"}});
  std::string_view rest = plain;
  return Shorten(rest, 0);
}

std::string BareFunctionName(std::string_view name) {
  const std::string plain =
      absl::StrReplaceAll(WithoutInlineNamespaces(name), {{"(anonymous namespace)::", ""}});
  std::string bare;
  int depth = 0;
  for (size_t at = 0; at < plain.size(); ++at) {
    const char next = plain[at];
    if (depth == 0 && bare.ends_with("operator")) {
      return bare + plain.substr(at, plain.find('(', at + 1) - at);
    }
    if (next == '<' || next == '(') {
      ++depth;
    } else if (depth > 0) {
      depth -= next == '>' || next == ')' ? 1 : 0;
    } else if (next != ' ') {
      bare += next;
    } else if (at > 0 && plain[at - 1] == ')' && !plain.substr(at).starts_with(" const::")) {
      break;  // Qualifiers follow the parameters.
    } else if (at > 0 && plain[at - 1] == ')') {
      at += std::string_view("const").size();
    } else {
      bare.clear();  // That was the result.
    }
  }
  for (const char* clone : {".isra.", ".constprop.", ".part.", ".cold", ".lto_priv.", ".llvm."}) {
    bare.resize(std::min(bare.size(), bare.find(clone)));
  }
  return bare.empty() ? plain : bare;
}

std::string_view WithoutKeyword(std::string_view name) {
  for (const std::string_view keyword : {"struct ", "union ", "enum ", "class "}) {
    if (name.starts_with(keyword)) return name.substr(keyword.size());
  }
  return name;
}

}  // namespace typesight
