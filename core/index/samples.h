// From the address that a profiler reports to the instruction that it means.
#pragma once

#include <cstdint>
#include <optional>

#include "core/base/address.h"
#include "core/flow/predecessors.h"
#include "core/index/answer_table.h"

namespace typesight {

enum class SampleMeaning : uint8_t {
  kExact,
  kReturnAddress,  // From a call stack.
  kSkidded,        // An interrupt came once the instruction had finished.
  kFellThrough,    // The same, and no jump led to the sample.
  kJump,           // The jump that led to a skidded sample.
};

struct Blame {
  Address address = 0;  // For a return address, the last byte of the call.
  // Where several instructions can have run before a skidded sample, it keeps its address, and this
  // is what they agree on.
  std::optional<AnswerId> joined;
};

// The instruction to blame for a sample at a join, if it came that way and that is known.
std::optional<Address> BlameFor(const AnswerTable& answers, const Predecessor& predecessor);

Blame BlameFor(const AnswerTable& answers, Address sample, SampleMeaning meaning);

}  // namespace typesight
