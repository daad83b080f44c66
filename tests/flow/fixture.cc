#include "tests/flow/fixture.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/flow/owners/own_members.h"
#include "core/index/call_stack.h"
#include "core/types/type_name.h"

namespace typesight {
namespace {

constexpr std::array<std::string_view, 15> kOutcomes = {"ok",
                                                        "no_symbol",
                                                        "no_code",
                                                        "not_instruction",
                                                        "no_memory_operand",
                                                        "no_debug_info",
                                                        "no_unit",
                                                        "no_variable",
                                                        "no_type",
                                                        "not_pointer",
                                                        "no_size",
                                                        "bad_offset",
                                                        "ambiguous",
                                                        "unsupported_architecture",
                                                        "unsupported_language"};
constexpr std::array<std::string_view, 8> kKinds = {
    "unanswered", "data", "spill", "canary", "got", "literal", "jump_table", "vtable"};
constexpr std::array kEvidence = {"none", "variable", "tracked", "inferred", "guessed"};
constexpr std::array kAccesses = {"none", "load", "store", "both"};

std::string Joined(const AnswerTable& table, ListId list) {
  std::string text;
  for (const StringId item : table[list]) {
    text += fmt::format("{}{}", text.empty() ? "" : " ", table.strings[item]);
  }
  return text;
}

// Splits at ", ", except between a template's brackets.
std::vector<std::string> SplitFields(std::string_view text) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    if (c == '<' || c == '>') depth += c == '<' ? 1 : -1;
    if (c == ',' && depth == 0) {
      parts.emplace_back();
    } else if (c != ' ' || !parts.back().empty()) {
      parts.back() += c;
    }
  }
  return parts;
}

// "got", "no_size", or "struct node, link.next, load 8 at 32, variable=n".
Fields ParseFields(std::string_view text) {
  const std::vector<std::string> parts = SplitFields(text);
  if (std::ranges::count(kKinds, text) != 0) return {{"kind", parts[0]}};
  if (std::ranges::count(kOutcomes, text) != 0) return {{"status", parts[0]}};
  const std::vector<std::string> words = absl::StrSplit(parts.size() < 3 ? "" : parts[2], ' ');
  if (words.size() != 4) {
    throw std::invalid_argument(fmt::format("malformed expectation: {}", text));
  }

  Fields fields = {{"kind", "data"},     {"type", parts[0]},  {"member", parts[1]},
                   {"access", words[0]}, {"width", words[1]}, {"offset", words[3]}};
  for (const std::string& option : std::span(parts).subspan(3)) {
    const size_t equals = option.find('=');
    fields[option.substr(0, equals)] = option.substr(equals + 1);
  }
  std::erase_if(fields, [](const auto& field) { return field.second == "*"; });
  return fields;
}

struct Directive {
  std::string filter;
  std::string text;
};

// "// verb: text" or "// verb(filter): text".
std::optional<Directive> FindDirective(const std::string& line, const std::string& verb) {
  const size_t start = line.find("// " + verb);
  const size_t colon = line.find(": ", start);
  if (colon == std::string::npos) return std::nullopt;
  const size_t end = start + 3 + verb.size();
  if (end != colon && line[end] != '(') return std::nullopt;
  return Directive{end == colon ? "" : line.substr(end + 1, colon - end - 2),
                   line.substr(colon + 2)};
}

// The function whose definition, or whose label in assembly, starts on this line.
std::optional<std::string> FunctionOn(const std::string& line) {
  if (line.empty() || !absl::ascii_isalpha(line[0])) return std::nullopt;
  const size_t end = line.ends_with(':') ? line.size() - 1 : line.find('(');
  if (end == std::string::npos) return std::nullopt;
  const size_t start = line.find_last_of(" *&", end) + 1;
  return line.substr(start, end - start);
}

}  // namespace

std::string OwnersAt(const Index& index, Address address) {
  const std::optional<size_t> row = index.answers().RowOf(address);
  const StackFrame sample = {&index, address};
  std::set<std::string> names;
  for (const Owner& owner :
       row ? FindOwners(index.owners().by_access[*row], {&sample, 1}) : Owners()) {
    names.insert(NameOfOwner(index.program(), owner.origin));
  }
  return names.empty() ? "-" : fmt::format("{}", fmt::join(names, "|"));
}

Fields FieldsOf(const Index& index, const Answer& answer) {
  const AnswerTable& table = index.answers();
  const std::string_view member = table.strings[answer.member];
  return {{"status", std::string(kOutcomes.at(Raw(answer.outcome)))},
          {"kind", std::string(kKinds.at(Raw(answer.kind)))},
          {"type", TypeName(index.program().types, answer.type)},
          {"member", std::string(member.empty() ? "-" : member)},
          {"access", kAccesses.at(Raw(answer.access))},
          {"width", std::to_string(answer.width)},
          {"offset", std::to_string(answer.offset)},
          {"evidence", kEvidence.at(Raw(answer.evidence))},
          {"variable", std::string(table.strings[answer.variable])},
          {"members", Joined(table, table[answer.lists].members)},
          {"alternatives", Joined(table, table[answer.lists].alternatives)}};
}

std::string InWords(const Fields& fields) {
  const auto get = [&fields](const char* key) {
    return fields.contains(key) ? fields.at(key) : "*";
  };
  if (get("kind") != "data") {
    return get("status") == "ok" || get("status") == "*" ? get("kind") : get("status");
  }
  std::string text = fmt::format("{}, {}, {} {} at {}", get("type"), get("member"), get("access"),
                                 get("width"), get("offset"));
  for (const char* key : {"evidence", "variable", "members", "alternatives", "owner"}) {
    if (get(key) != "*" && !get(key).empty()) text += fmt::format(", {}={}", key, get(key));
  }
  return text;
}

bool Expectation::IsMetBy(const Fields& answer) const {
  return std::ranges::includes(answer, fields);
}

Fixture Fixture::Read(const std::filesystem::path& path) {
  Fixture fixture = {.path = path};
  std::ifstream file(path);
  std::string function;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    function = FunctionOn(line).value_or(function);
    if (const auto build = FindDirective(line, "build")) {
      fixture.variants.push_back({build->filter, build->text});
    }
    for (const std::string verb : {"expect", "allow"}) {
      if (const auto found = FindDirective(line, verb)) {
        fixture.by_function[function].push_back(
            {number, verb == "expect", found->filter, ParseFields(found->text)});
      }
    }
  }
  if (fixture.variants.empty()) fixture.variants.push_back({"", "-shared -fPIC -nostdlib"});
  return fixture;
}

}  // namespace typesight
