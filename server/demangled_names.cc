#include "server/demangled_names.h"

#include <mutex>

#include "core/program/demangle.h"
#include "server/text.h"

namespace typesight {

std::string DemangledNames::Of(const char* symbol) const {
  if (!MayBeMangled(symbol)) return {};
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = names_.find(symbol); known != names_.end()) return known->second;
  }
  std::string name = Utf8Text(Demangle(symbol));
  const size_t cost = sizeof(decltype(names_)::value_type) + name.size();
  const std::lock_guard lock(mutex_);
  if (cost <= room_ && names_.try_emplace(symbol, name).second) room_ -= cost;
  return name;
}

}  // namespace typesight
