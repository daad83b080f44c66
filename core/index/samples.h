// From the address that a profiler reports to the instruction that it means.
#pragma once

#include <cstdint>

#include "core/base/address.h"
#include "core/index/answer_table.h"

namespace typesight {

enum class SampleMeaning : uint8_t {
  kExact,
  kReturnAddress,  // From a call stack.
  kSkidded,        // An interrupt came once the instruction had finished.
};

struct Blame {
  Address address = 0;  // For a return address, the last byte of the call.
  // Anything else says that it is not known what ran before a skidded sample, which then keeps its
  // address and has this outcome: kAmbiguous if it may have been an access.
  Outcome outcome = Outcome::kOk;
};

Blame BlameFor(const AnswerTable& answers, Address sample, SampleMeaning meaning);

}  // namespace typesight
