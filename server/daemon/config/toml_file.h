#pragma once

#include <CLI/Config.hpp>

namespace typesight {

// Reads --config with a real TOML parser. CLI11's own passes over what it does not understand, such
// as all that follows a bare CR, or a second value for one key.
class TomlFile final : public CLI::ConfigTOML {
 public:
  // Throws CLI::ConfigError, which names the line but quotes no value, as that may be a secret.
  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override;
};

}  // namespace typesight
