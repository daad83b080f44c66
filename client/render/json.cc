#include "client/render/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace typesight {

JsonObject& JsonObject::Merge(const JsonObject& other) {
  if (!other.empty()) Separate();
  text_ += other.text_;
  return *this;
}

void JsonObject::Separate() {
  if (!text_.empty() && text_.back() != '[') text_ += ',';
}

void JsonObject::Append(std::string_view text) {
  // Nearly all names need no escapes, and the library takes longer than looking them up did.
  const auto is_plain = [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    text_.append("\"").append(text).append("\"");
    return;
  }
  text_ += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void JsonObject::Append(double number) { text_ += nlohmann::json(number).dump(); }

void JsonObject::Append(const JsonObject& object) {
  text_.append("{").append(object.text_).append("}");
}

}  // namespace typesight
