#include "core/flow/languages/cxx_library.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/str_split.h"

namespace typesight::cxx_library {
namespace {

// Other libraries are known by the folder of their headers.
constexpr auto kNamespaces = std::to_array<std::string_view>(
    {"std::", "__gnu_cxx::", "__gnu_debug::", "__gnu_pbds::", "absl::", "boost::"});

constexpr auto kSequences =
    std::to_array<std::string_view>({"array", "basic_string", "basic_string_view", "deque", "span",
                                     "valarray", "vector", "FixedArray", "InlinedVector", "Span"});

struct Part {
  std::string_view word;
  std::string_view names;  // With a space between them.
};

// By any member on the path. The first row that has one holds.
constexpr auto kPartsByMember = std::to_array<Part>({
    {"links",
     "_M_nxt _M_next _M_prev _M_left _M_right _M_parent _M_color __next_ __prev_ __left_ __right_ "
     "__parent_ __is_black_"},
    {"hashes", "_M_hash_code __hash_"},
    {"reference counts", "_M_use_count _M_weak_count __shared_owners_ __shared_weak_owners_"},
});

// By the name of a node, or of what an array of scalars holds.
constexpr auto kPartsByType = std::to_array<Part>({
    {"buckets", "_Hash_node_base __hash_node_base"},
    {"control bytes", "ctrl_t"},
});

// The members in which a node or a slot keeps what the program put there.
constexpr std::string_view kStorage =
    "_M_storage _M_data _M_value _M_payload _M_u _M_elems __value_ __val_ __elems_ __storage_ "
    "__cc_ __data value mutable_value key second first";
// A container's own header, which uses some of those names for its sizes and pointers.
constexpr std::string_view kHeaders = "_M_h _M_t __table_ __tree_ __r_ __end_cap_ __size_alloc_";

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word :
       absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(" .["))) {
    words.emplace_back(word.data(), word.size());
  }
  return words;
}

// "vector" for "std::__1::vector<int, std::__1::allocator<int> >".
std::string_view TemplateOf(std::string_view name) {
  name = name.substr(0, name.find_first_of("< "));
  return name.substr(name.rfind(':') + 1);
}

bool Passes(std::string_view path, std::string_view names) {
  const std::vector<std::string_view> members = Words(path);
  return std::ranges::find_first_of(members, Words(names)) != members.end();
}

constexpr Routine kNew = {.name = "new", .allocates = true};

// What libstdc++ keeps out of its headers. Each works on one container, which an argument is in.
constexpr auto kRoutines = std::to_array<Routine>({
    {.name = "_ZSt18_Rb_tree_incrementP", .reads = 0b1, .returns = 0b1},
    {.name = "_ZSt18_Rb_tree_decrementP", .reads = 0b1, .returns = 0b1},
    {.name = "_ZSt29_Rb_tree_insert_and_rebalanceb", .reads = 0b1000, .writes = 0b1000},
    {.name = "_ZSt28_Rb_tree_rebalance_for_eraseP", .reads = 0b10, .writes = 0b10, .returns = 0b10},
    {.name = "_ZNSt8__detail15_List_node_base7_M_hookE", .reads = 0b10, .writes = 0b10},
    {.name = "_ZNSt8__detail15_List_node_base9_M_unhookE", .reads = 0b1, .writes = 0b1},
    {.name = "_ZSt11_Hash_bytesP", .reads = 0b1},
});

}  // namespace

bool HasType(std::string_view name) {
  return std::ranges::any_of(kNamespaces, [&](auto start) { return name.starts_with(start); });
}

bool IsSequence(std::string_view name) {
  const bool owns_array = TemplateOf(name).ends_with("_ptr") &&
                          name.substr(0, name.find_first_of(",>")).ends_with("[]");
  return HasType(name) && (owns_array || std::ranges::count(kSequences, TemplateOf(name)) != 0);
}

bool IsStartOfVector(std::string_view member) {
  return member == "_M_start" || member == "__begin_";
}

std::string_view PartOf(std::string_view type, std::string_view member) {
  for (const auto& [word, names] : kPartsByMember) {
    if (Passes(member, names)) return word;
  }
  for (const auto& [word, names] : kPartsByType) {
    if (member.empty() && HasType(type) && Passes(TemplateOf(type), names)) return word;
  }
  if (!HasType(type) || Passes(member, kHeaders) || !Passes(member, kStorage)) return "";
  return Passes(member, "first key") ? "keys" : "elements";
}

const Routine* RoutineOf(std::string_view symbol) {
  if (symbol == "_Znwm" || symbol == "_Znam") return &kNew;
  const auto* found = std::ranges::find_if(
      kRoutines, [&](const Routine& routine) { return symbol.starts_with(routine.name); });
  return found != kRoutines.end() ? found : nullptr;
}

}  // namespace typesight::cxx_library
