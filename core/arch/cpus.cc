// The one place that knows which CPUs there are.
#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "core/arch/x86_64/x86_64.h"

namespace typesight {

std::unique_ptr<Lifter> Lifter::For(Cpu cpu, bool is_kernel) {
  return cpu == Cpu::kX86_64 ? x86_64::NewLifter(is_kernel) : nullptr;
}

const Abi* AbiOf(Cpu cpu) { return cpu == Cpu::kX86_64 ? &x86_64::kAbi : nullptr; }

}  // namespace typesight
