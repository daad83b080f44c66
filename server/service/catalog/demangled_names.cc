#include "server/service/catalog/demangled_names.h"

#include <algorithm>
#include <mutex>

#include "core/base/parallel.h"
#include "core/base/utf8.h"
#include "core/program/demangle.h"

namespace typesight {

std::vector<std::string> DemangledNames::Of(std::span<const char* const> symbols) const {
  std::vector<std::string> names(symbols.size());
  const std::vector<size_t> unknown = Recall(symbols, names);
  if (unknown.empty()) return names;

  constexpr size_t kNamesPerThread = 2000;
  const int threads = std::min<size_t>(AvailableCores(), 1 + unknown.size() / kNamesPerThread);
  ParallelFor(unknown.size(), threads, [&](size_t n, int /*worker*/) {
    names[unknown[n]] = Utf8Text(Demangle(symbols[unknown[n]]));
  });
  const std::lock_guard lock(mutex_);
  for (const size_t n : unknown) {
    const size_t cost = sizeof(decltype(names_)::value_type) + names[n].size();
    if (cost <= room_ && names_.try_emplace(symbols[n], names[n]).second) room_ -= cost;
  }
  return names;
}

// Each name misses the cache in the table and again in its text, so both are fetched ahead.
std::vector<size_t> DemangledNames::Recall(std::span<const char* const> symbols,
                                           std::span<std::string> names) const {
  constexpr size_t kAhead = 8;
  std::vector<size_t> unknown;
  std::vector<std::pair<size_t, std::string_view>> found;
  const std::shared_lock lock(mutex_);
  for (size_t n = 0; n < symbols.size(); ++n) {
    if (n + kAhead < symbols.size()) names_.prefetch(symbols[n + kAhead]);
    if (const auto known = names_.find(symbols[n]); known != names_.end()) {
      found.emplace_back(n, known->second);
    } else if (MayBeMangled(symbols[n])) {
      unknown.push_back(n);
    }
  }
  for (size_t n = 0; n < found.size(); ++n) {
    if (n + kAhead < found.size()) PrefetchText(found[n + kAhead].second.begin());
    names[found[n].first] = found[n].second;
  }
  return unknown;
}

}  // namespace typesight
