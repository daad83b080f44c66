// What `resolve` and `symbolize` share: one row for each address, many of them, in input order.
#pragma once

#include <fmt/format.h>

#include "client/cli/queries/addresses.h"

namespace typesight {

// A binary that nobody has is only warned of: "unknown_binary" is an answer, which lets a pipeline
// go on.
absl::Status ForEachBatchOfAnyBinary(
    const QueryOptions& options,
    absl::FunctionRef<absl::Status(const Client&, const AddressBatch&)> answer);

// Appends what follows the address at a position of the batch's group.
using RowWriter = absl::FunctionRef<void(size_t position, fmt::memory_buffer& out)>;

// `rest` writes an object's other members.
absl::Status PrintJsonRows(const AddressBatch& batch, RowWriter rest);

// `rest` writes whole lines.
absl::Status PrintTextRows(const AddressBatch& batch, RowWriter rest);

// With the gap after it.
size_t AddressColumnWidth(const AddressBatch& batch);

}  // namespace typesight
