#include "server/service/queries/pprof_owners.h"

#include <algorithm>

#include "server/service/queries/callers.h"

namespace typesight {

void PprofOwners::AddLocations(const Locator& locator, std::span<const int> locations) {
  for (const int position : locations) {
    const uint64_t given = file_.places()[position].address;
    Location& location = locations_[position];
    location.as_caller = locator.CallerAt(given);
    if (const Locator::Place place = locator.Locate(given); place.outcome == v1::OUTCOME_OK) {
      location.as_leaf = {&locator.binary().index(), *place.address};
      location.origins = locator.OriginsAt(place);
    }
  }
}

OwnerNames::Id PprofOwners::Find(const pprof::Sample& sample) {
  constexpr size_t kMostRecent = 28'000;  // A table of under 2 MiB.
  const std::optional<int> leaf = file_.LeafOf(sample);
  if (!leaf || locations_[*leaf].origins == OriginsId::kUnknown) return OwnerNames::Id::kNone;
  std::array<uint64_t, kCallersKept + 1> ids = {};
  const size_t depth = std::min<size_t>(sample.location_id_size(), ids.size());
  std::copy_n(sample.location_id().begin(), depth, ids.begin());
  if (recent_.size() == kMostRecent) recent_.clear();
  const auto [entry, is_new] = recent_.try_emplace(ids);
  if (!is_new) return entry->second;

  Stack stack = {locations_[*leaf].as_leaf};
  for (const int caller : file_.CallersOf(sample)) {
    if (locations_[caller].as_caller.index == nullptr) break;
    stack.push_back(locations_[caller].as_caller);
  }
  return entry->second = names_.Find(locations_[*leaf].origins, stack);
}

}  // namespace typesight
