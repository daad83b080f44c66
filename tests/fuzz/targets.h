// What the fuzzer runs, and what the tests replay its findings through.
#pragma once

#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/byte_stream.h"

namespace typesight {

using Seeds = std::vector<std::string>;

struct FuzzTarget {
  // Takes any bytes, and returns unless it finds a bug.
  using Run = void(Bytes input);
  // Finds the parts of an input that can be changed without breaking the rest.
  using FindParts = std::vector<Bytes>(Bytes input);

  std::string_view name;
  Run* run = nullptr;
  Seeds (*seeds)() = nullptr;
  FindParts* parts = nullptr;  // Without it, inputs are changed anywhere, and grow and shrink.
};

extern const FuzzTarget kX86Target, kArm64Target, kPpc64leTarget;
extern const FuzzTarget kIndexerTarget, kIndexTarget;
extern const FuzzTarget kPerfTarget, kPprofTarget, kCallgrindTarget, kGperftoolsTarget;
extern const FuzzTarget kAddressesTarget, kSymbolsTarget;
extern const FuzzTarget kRequestsTarget;

inline constexpr const FuzzTarget* kFuzzTargets[] = {
    &kIndexerTarget,    &kIndexTarget,     &kX86Target,     &kArm64Target,
    &kPpc64leTarget,    &kPerfTarget,      &kPprofTarget,   &kCallgrindTarget,
    &kGperftoolsTarget, &kAddressesTarget, &kSymbolsTarget, &kRequestsTarget,
};

// Aborts unless the code under test has kept a promise.
void Require(bool holds, std::source_location where = std::source_location::current());

}  // namespace typesight
