// A type's bytes, cut into the cells of a heat map.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/report/report.h"

namespace typesight {

struct HeatCell {
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string label;  // The members that were sampled there, or else the field.
  // The rest of a member that starts on an earlier line, or of a field that has sampled members.
  bool is_continuation = false;
  bool is_unused = false;
  // Those of the members that it shows, as the table has them.
  uint64_t weight = 0;
  uint64_t loads = 0;
  uint64_t stores = 0;
};

struct HeatLine {
  uint64_t number = 0;
  std::vector<HeatCell> cells;
};

// A small type has all of its cache lines, and a large one only its hottest.
std::vector<HeatLine> HeatMapOf(const TypeReport& type, uint32_t line_size);

}  // namespace typesight
