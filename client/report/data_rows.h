// The first thing that a report says: which of the program's data costs the time.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/profile/advice/type_usage.h"
#include "core/profile/advice/use.h"
#include "typesight/v1/profile_service.pb.h"

namespace typesight {

// Each sample that has a type or an owner is in one row. Names are short. In each list, the
// heaviest is first.
struct DataRow {
  enum class Kind : uint8_t {
    kStruct,   // Members of one of the program's types, reached as such.
    kOwner,    // What a member or a global holds: scalars, a container with its elements, a lock.
    kUnowned,  // Scalars or a library's objects, of one type, whose owner is not known.
  };

  struct Part {
    std::string name;
    v1::Totals totals;
    std::vector<Part> members;  // Of a struct that a container holds.
  };

  Kind kind = Kind::kStruct;
  std::string name;
  std::string type;        // Of an owner.
  v1::TypeSummary record;  // The struct, or the heaviest that the owner holds, if any.
  v1::Totals totals;
  std::vector<Part> parts;   // A struct's members, or a container's parts and elements.
  std::vector<Part> owners;  // Those through which a struct was reached.
  std::vector<SourceUse> sources;
};

// The uses must have owners and holdings. The heaviest row is first.
std::vector<DataRow> DataRowsOf(std::span<const Use> uses);

// "map<long, Level>" or "208 bytes".
std::string WhatItIs(const DataRow& row);

// "links 6.1%, Order 4.0% (buy 3.7%, price 0.2%)", with shares of `whole`, and mean latencies if
// any. Empty if the one part would say nothing new. It leaves out what is under `least` of the row.
std::string PartsText(const DataRow& row, uint64_t whole, double least);

// "via Order.owner 3.1%". Empty without any owner of at least `least` of the row.
std::string OwnersText(const DataRow& row, uint64_t whole, double least);

}  // namespace typesight
