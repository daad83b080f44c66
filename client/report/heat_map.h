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
  std::string label;  // The member that was sampled there, or else the field.
  bool is_unused = false;
  // An access's weight is spread over its bytes.
  double weight = 0;
  double loads = 0;
  double stores = 0;
};

struct HeatLine {
  uint64_t number = 0;
  std::vector<HeatCell> cells;
};

// A small type has all of its cache lines, and a large one only its hottest.
std::vector<HeatLine> HeatMapOf(const TypeReport& type, uint32_t line_size);

}  // namespace typesight
