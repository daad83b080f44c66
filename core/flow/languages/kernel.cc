#include "core/flow/languages/kernel.h"

namespace typesight {

TypeId CurrentTaskType(const Program& program) {
  if (program.image.traits().is_kernel == 0) return TypeId::kVoid;
  const std::span<const TypeId> tasks = program.types.Named("struct task_struct");
  return tasks.size() == 1 ? tasks.front() : TypeId::kVoid;
}

bool HoldsPerCpuOffset(const Program& program, StringId variable) {
  if (program.image.traits().is_kernel == 0) return false;
  const std::string_view name = program.debug.names[variable];
  return name == "this_cpu_off" || name == "__per_cpu_offset";
}

}  // namespace typesight
