#pragma once

#include <spdlog/sinks/dist_sink.h>

#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace typesight {

// Passes on the first few of the warnings and errors that differ only in their numbers and
// build-ids. Flushing it logs how many more of each there were, and starts anew.
class SummingSink final : public spdlog::sinks::dist_sink_mt {
 public:
  explicit SummingSink(spdlog::sink_ptr output) { add_sink(std::move(output)); }

 private:
  struct Repeats {
    int count = 0;
    spdlog::level::level_enum level = spdlog::level::warn;
    std::string last;
  };

  void sink_it_(const spdlog::details::log_msg& entry) override;
  void flush_() override;

  absl::flat_hash_map<std::string, Repeats> by_shape_;
};

}  // namespace typesight
