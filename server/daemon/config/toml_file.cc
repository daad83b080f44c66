#include "server/daemon/config/toml_file.h"

#include <fmt/format.h>
#include <toml++/toml.h>

namespace typesight {
namespace {

[[noreturn]] void RefuseLine(const toml::source_region& place, std::string_view cause) {
  throw CLI::ConfigError(
      fmt::format("--config, line {}: {}. Lines look like max-cache = \"50GiB\", in UTF-8, and end "
                  "with LF or CRLF.",
                  place.begin.line, cause));
}

std::string TextOf(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* whole = value.as_integer()) return fmt::to_string(whole->get());
  if (const auto* number = value.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* flag = value.as_boolean()) return fmt::to_string(flag->get());
  RefuseLine(value.source(), "an option takes text, a number, true, false or a list of those");
}

}  // namespace

std::vector<CLI::ConfigItem> TomlFile::from_config(std::istream& input) const {
  toml::table table;
  try {
    table = toml::parse(std::string(std::istreambuf_iterator<char>(input), {}));
  } catch (const toml::parse_error& error) {
    RefuseLine(error.source(), error.description());
  }
  std::vector<CLI::ConfigItem> items;
  for (const auto& [key, value] : table) {
    CLI::ConfigItem item = {.name = std::string(key.str())};
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& each : *list) item.inputs.push_back(TextOf(each));
    } else {
      item.inputs = {TextOf(value)};
    }
    items.push_back(std::move(item));
  }
  return items;
}

}  // namespace typesight
