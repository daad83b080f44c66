// Compares two profiles by member. Types and members go by name, as their layout may be what
// changed.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/report/report.h"

namespace typesight {

struct Difference {
  struct Row {
    std::string type;  // Or the reason why there is none.
    std::string member;
    uint64_t before = 0;
    uint64_t after = 0;
  };

  std::string event;
  bool is_approximate = false;
  Row total;
  std::vector<Row> rows;  // The largest change of weight is first.
};

// One for each event that both have. Fails if there is none.
absl::StatusOr<std::vector<Difference>> Compare(const ResolvedProfile& before,
                                                const ResolvedProfile& after,
                                                const std::vector<std::string>& types);

std::string TextDiff(const std::vector<Difference>& differences, size_t limit,
                     const Painter& paint);
std::string JsonDiff(const std::vector<Difference>& differences);
std::string CsvDiff(const std::vector<Difference>& differences);

}  // namespace typesight
