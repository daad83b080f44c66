// The pieces of a page. Text from a binary or a user reaches it only through Escaped or Code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace typesight {

std::string Escaped(std::string_view text);

// A name, which a narrow page may break after its punctuation and nowhere else.
std::string Code(std::string_view name);

// Each heading sorts its column. One that starts with "#" is over numbers, and an empty one is left
// out. `rows` are whole, and those past the first screen are folded away.
std::string SortableTable(std::span<const std::string_view> headings,
                          std::span<const std::string> rows);

std::string NumberCell(uint64_t key, std::string_view html);

// Empty without any.
std::string Bullets(std::span<const std::string> sentences);

// The whole document, with its style and its script.
std::string Page(std::string_view title, std::string_view body);

}  // namespace typesight
