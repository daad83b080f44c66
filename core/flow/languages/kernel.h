// The Linux kernel, whose idioms hold in all its units, whatever their language. A register points
// to the running task. Each CPU has its own copy of the per-CPU variables, which is reached by
// adding that CPU's offset to a variable's address.
#pragma once

#include <string_view>

#include "core/program/program.h"

namespace typesight {

// The type of the running task. Void unless the program is a kernel with one definition of it.
TypeId CurrentTaskType(const Program& program);

// Whether a global variable holds a CPU's offset, or an array of them.
bool HoldsPerCpuOffset(const Program& program, StringId variable);

}  // namespace typesight
