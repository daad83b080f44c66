#include "client/render/json.h"

#include <nlohmann/json.hpp>

#include "client/render/text.h"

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
  if (IsPrintableAscii(text) && text.find('"') == std::string_view::npos &&
      text.find('\\') == std::string_view::npos) {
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
