#pragma once

#include <fmt/format.h>

#include <map>
#include <string>

#include "tests/arch/listing.h"

namespace typesight {

// Collects what a lifter gets wrong in a whole library, with one example for each mnemonic.
class Disagreements {
 public:
  explicit Disagreements(Cpu cpu) : cpu_(cpu) {}

  void Check(bool agrees, std::string_view topic, const Listed& instruction,
             std::span<const Operation> operations) {
    if (agrees) return;
    Example& example = examples_[fmt::format("{} of {}", topic, instruction.mnemonic)];
    if (example.count++ > 0) return;
    example.text = fmt::format("{} ({:02x}) => {:.100}", instruction.operands,
                               fmt::join(instruction.bytes, " "), Show(cpu_, operations));
  }

  std::string Report() const {
    std::string report;
    for (const auto& [topic, example] : examples_) {
      report += fmt::format("{} x {} {}\n", example.count, topic, example.text);
    }
    return report;
  }

 private:
  struct Example {
    int count = 0;
    std::string text;
  };

  Cpu cpu_;
  std::map<std::string, Example> examples_;
};

}  // namespace typesight
