// A type's layout, as `type` and `report` show it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/render/json.h"
#include "client/render/table.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// Columns that follow a layout's own.
struct ExtraColumns {
  std::string alignments;
  Cells headings;
  std::vector<Cells> cells;  // For each field, or none at all.
};

// Its name and size, and a row for each field with the cache lines marked between them.
std::string LayoutText(const v1::TypeLayout& layout, uint32_t line_size, const Painter& paint,
                       const ExtraColumns& extra = {});

// Its own members as C or C++ declares them, a line each. Those in `aligned` start a cache line.
std::vector<std::string> Declarations(const v1::TypeLayout& layout,
                                      std::span<const std::string> aligned, uint32_t line_size);

JsonObject FieldJson(const v1::TypeLayout::Field& field);
JsonObject LayoutJson(const v1::TypeLayout& layout);

bool IsUnused(const v1::TypeLayout::Field& field);

// Its name, or else what it is: "(base)", "(hole)".
std::string FieldLabel(const v1::TypeLayout::Field& field);

}  // namespace typesight
