// Code that only forwards a call, such as the PLT's. Each linker and CPU writes stubs differently,
// so they are recognised by running their few instructions and not by pattern.
#pragma once

#include <optional>

#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "core/program/image.h"

namespace typesight {

// Where the code at `stub` jumps, if all that it does is to fetch a constant address and go there.
std::optional<Address> StubTarget(const Image& image, const Abi& abi, Lifter& lifter, Address stub);

// Names the entries of one binary's PLT. Not thread-safe.
class PltReader {
 public:
  explicit PltReader(const Image& image) : image_(image) {}

  // What the entry around `address` calls. Null if there is none, or if that has no name.
  const Symbol* CalleeAt(Address address);

 private:
  const Image& image_;
  std::unique_ptr<Lifter> lifter_;  // Made on first use, since few addresses are in the PLT.
};

}  // namespace typesight
