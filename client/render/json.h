#pragma once

#include <concepts>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace typesight {

// Composes one JSON object on one line. Keys keep their order. Bytes that are not UTF-8 become
// U+FFFD.
class JsonObject {
 public:
  // `value` is text, a number, a boolean, another object, or a range of any of these.
  template <typename Value>
  JsonObject& Add(std::string_view key, const Value& value) {
    Separate();
    text_.append("\"").append(key).append("\":");
    Append(value);
    return *this;
  }

  JsonObject& AddUnlessEmpty(std::string_view key, const auto& value) {
    return value.empty() ? *this : Add(key, value);
  }

  // Adds all that `other` holds.
  JsonObject& Merge(const JsonObject& other);

  bool empty() const { return text_.empty(); }

  // What stands between the braces.
  const std::string& members() const { return text_; }
  std::string Line() const { return "{" + text_ + "}\n"; }

 private:
  void Separate();
  void Append(std::string_view text);
  void Append(double number);
  void Append(const JsonObject& object);

  template <std::integral Number>
  void Append(Number number) {
    if constexpr (std::same_as<Number, bool>) {
      text_ += number ? "true" : "false";
    } else {
      text_ += std::to_string(number);
    }
  }

  template <std::ranges::range Range>
    requires(!std::convertible_to<Range, std::string_view>)
  void Append(const Range& items) {
    text_ += '[';
    for (const auto& item : items) {
      Separate();
      Append(item);
    }
    text_ += ']';
  }

  std::string text_;
};

// One object for each item.
std::vector<JsonObject> JsonList(const auto& items, auto to_object) {
  std::vector<JsonObject> objects;
  objects.reserve(items.size());
  for (const auto& item : items) objects.push_back(to_object(item));
  return objects;
}

}  // namespace typesight
