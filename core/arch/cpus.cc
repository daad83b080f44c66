// The one place that knows which CPUs there are.
#include "core/arch/abi.h"
#include "core/arch/arm64/arm64.h"
#include "core/arch/lifter.h"
#include "core/arch/ppc64le/ppc64le.h"
#include "core/arch/x86_64/x86_64.h"

namespace typesight {

std::unique_ptr<Lifter> Lifter::For(Cpu cpu, bool is_kernel) {
  switch (cpu) {
    case Cpu::kX86_64:
      return x86_64::NewLifter(is_kernel);
    case Cpu::kArm64:
      return arm64::NewLifter(is_kernel);
    case Cpu::kPpc64le:
      return ppc64le::NewLifter(is_kernel);
    case Cpu::kUnsupported:
      break;
  }
  return nullptr;
}

const Abi* AbiOf(Cpu cpu) {
  switch (cpu) {
    case Cpu::kX86_64:
      return &x86_64::kAbi;
    case Cpu::kArm64:
      return &arm64::kAbi;
    case Cpu::kPpc64le:
      return &ppc64le::kAbi;
    case Cpu::kUnsupported:
      break;
  }
  return nullptr;
}

}  // namespace typesight
