#include "server/service/catalog/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>

#include "core/base/utf8.h"

namespace typesight {
namespace {

v1::BinaryState StateOf(const absl::Status& error) {
  if (absl::IsNotFound(error)) return v1::BINARY_STATE_MISSING;
  return MayPass(error) ? v1::BINARY_STATE_UNREACHABLE : v1::BINARY_STATE_MALFORMED;
}

// Reads on from the binary's name: "lacks its debug file".
std::string ShortfallOf(const LoadedIndex& index, const absl::Status& search_failure) {
  const Table<char>& shortfall = index.program().shortfall;
  std::string text(shortfall.begin(), shortfall.end());
  // A stripped file may name an alt file too, which would not help it.
  const bool is_stripped = (index.name().contents & kHasDwarf) == 0;
  if (search_failure.ok()) {
    return is_stripped ? "has no debug information: its debug file is missing" : text;
  }
  if (is_stripped) text = "lacks its debug file";
  return fmt::format("{} for now: {}", text.empty() ? "lacks its executable" : text,
                     std::string(search_failure.message()));
}

Lookup ReadyLookup(IndexPtr index, const absl::Status& search_failure) {
  Lookup lookup = {.index = std::move(index)};
  lookup.status.set_state(v1::BINARY_STATE_READY);
  lookup.status.set_message(Utf8Text(ShortfallOf(*lookup.index, search_failure)));
  return lookup;
}

Lookup FailedLookup(const absl::Status& error, absl::Duration retry_after) {
  Lookup lookup;
  lookup.status.set_state(StateOf(error));
  lookup.status.set_message(Utf8Text({error.message().data(), error.message().size()}));
  lookup.status.set_retry_after_ms(absl::ToInt64Milliseconds(retry_after));
  const bool is_malformed = lookup.status.state() == v1::BINARY_STATE_MALFORMED;
  lookup.has_bad_file = is_malformed && !absl::IsOutOfRange(error);
  lookup.error = {is_malformed ? absl::StatusCode::kFailedPrecondition : error.code(),
                  lookup.status.message()};
  return lookup;
}

}  // namespace

// What the callers of one binary wait for. It spans several attempts if files change meanwhile.
struct Catalog::Flight {
  // What a caller gets who waits no longer.
  Lookup Now() const {
    if (result) return *result;
    if (meanwhile) return ReadyLookup(meanwhile, search_failure);
    Lookup lookup = {.error =
                         absl::UnavailableError(fmt::format("the binary is pending: {}", phase))};
    lookup.status.set_state(v1::BINARY_STATE_PENDING);
    lookup.status.set_phase(phase);
    lookup.status.set_progress(static_cast<float>(progress));
    // The longer it has taken, the longer it is likely to take.
    lookup.status.set_retry_after_ms(
        std::clamp<int64_t>(absl::ToInt64Milliseconds(absl::Now() - start) / 4, 50, 5'000));
    return lookup;
  }

  Caller caller;
  absl::Time start;
  absl::Time grace_end;
  std::string phase;
  double progress = 0;
  IndexPtr meanwhile;
  absl::Status search_failure;
  std::optional<Lookup> result;
  std::stop_source stop;
  std::condition_variable changed;
};

class Catalog::Attempt final : public Load {
 public:
  Attempt(Catalog& catalog, std::shared_ptr<Flight> flight)
      : catalog_(catalog), flight_(std::move(flight)) {}

  void TakeLong(IndexPtr meanwhile) override {
    const std::lock_guard lock(catalog_.mutex_);
    if (stop.stop_requested()) return;
    flight_->meanwhile = std::move(meanwhile);
    flight_->search_failure = history.search_failure;
    flight_->grace_end = absl::InfinitePast();
    flight_->phase = "queued";
    flight_->changed.notify_all();
  }

  void Report(std::string_view phase, double done) override {
    const std::lock_guard lock(catalog_.mutex_);
    if (stop.stop_requested()) return;
    flight_->phase = Utf8Text(phase);
    flight_->progress = done;
  }

  void Finish(absl::StatusOr<IndexPtr> result) override {
    catalog_.Finish(*this, std::move(result));
  }

 private:
  Catalog& catalog_;
  const std::shared_ptr<Flight> flight_;
};

Catalog::Catalog(std::unique_ptr<Loader> loader, CatalogOptions options)
    : options_(std::move(options)), loader_(std::move(loader)) {}

Catalog::~Catalog() {
  const std::lock_guard lock(mutex_);
  for (auto& [id, entry] : entries_) {
    if (entry.flight) entry.flight->stop.request_stop();
  }
}

std::vector<Lookup> Catalog::Find(std::span<const BuildId> ids, absl::Duration wait,
                                  const Call& call) {
  const absl::Time until = call.WaitUntil(wait);
  std::vector<Lookup> lookups = FindOnce(ids, until, call);
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!lookups[i].index || !lookups[i].index->WasAltered()) continue;
    Invalidate(ids[i]);
    lookups[i] = std::move(FindOnce(ids.subspan(i, 1), until, call).front());
  }
  return lookups;
}

std::vector<Lookup> Catalog::FindOnce(std::span<const BuildId> ids, absl::Time until,
                                      const Call& call) {
  std::vector<Lookup> lookups(ids.size());
  std::vector<std::pair<size_t, std::shared_ptr<Flight>>> awaited;
  Attempts attempts;
  const absl::Time now = absl::Now();

  // The lock is taken for a few ids at a time, so that a batch of thousands holds nobody up.
  constexpr size_t kIdsAtOnce = 32;
  for (size_t first = 0; first < ids.size(); first += kIdsAtOnce) {
    std::unique_lock lock(mutex_);
    for (size_t i = first; i < std::min(first + kIdsAtOnce, ids.size()); ++i) {
      if (auto flight = Consult(ids[i], call.caller, now, lookups[i], attempts)) {
        awaited.emplace_back(i, std::move(flight));
      }
    }
    lock.unlock();
    for (auto& attempt : std::exchange(attempts, {})) loader_->Start(std::move(attempt));
  }
  for (const auto& [i, flight] : awaited) {
    std::unique_lock lock(mutex_);
    lookups[i] = Await(*flight, until, call, lock);
  }
  return lookups;
}

// Fills in `lookup`, or returns the flight that will.
std::shared_ptr<Catalog::Flight> Catalog::Consult(const BuildId& id, Caller caller, absl::Time now,
                                                  Lookup& lookup, Attempts& attempts) {
  if (id.empty()) {
    lookup = FailedLookup(absl::NotFoundError("the build-id is empty"), options_.recheck);
    return nullptr;
  }
  if (usage_.loads >= options_.entries && !entries_.contains(id)) {
    lookup = FailedLookup(absl::ResourceExhaustedError("too many binaries are being looked for"),
                          options_.retry);
    return nullptr;
  }
  Entry& entry = entries_[id];
  if (entry.flight) return entry.flight;
  if (now < entry.expiry) {
    MarkUsed(entry);
    lookup = entry.known;
    return nullptr;
  }
  entry.id = id;
  entry.flight = std::make_shared<Flight>();
  entry.flight->caller = caller;
  ++usage_.loads;
  MarkUsed(entry);
  attempts.push_back(NewAttempt(entry));
  // A binary in steady use is served without a pause while it is checked.
  if (entry.known.index && now < entry.expiry + options_.recheck / 2) {
    entry.flight->grace_end = absl::InfinitePast();
  }
  return entry.flight;
}

Lookup Catalog::Await(Flight& flight, absl::Time until, const Call& call,
                      std::unique_lock<std::mutex>& lock) const {
  while (!flight.result) {
    const bool is_patient = !flight.meanwhile && !is_draining_;
    const absl::Duration left =
        std::max(flight.grace_end, is_patient ? until : absl::InfinitePast()) - absl::Now();
    if (left <= absl::ZeroDuration()) break;
    const auto slice = absl::ToChronoNanoseconds(std::min(left, kCancellationPoll));
    if (flight.changed.wait_for(lock, slice) == std::cv_status::no_timeout) continue;
    lock.unlock();
    const bool is_wanted = call.Check().ok();
    lock.lock();
    if (!is_wanted) break;
  }
  return flight.Now();
}

std::shared_ptr<Catalog::Attempt> Catalog::NewAttempt(Entry& entry) {
  Flight& flight = *entry.flight;
  flight.start = absl::Now();
  flight.grace_end = flight.start + options_.grace;
  flight.phase = "looking";
  flight.progress = 0;
  flight.meanwhile = entry.known.index;
  flight.search_failure = entry.history.search_failure;
  flight.stop = {};

  auto attempt = std::make_shared<Attempt>(*this, entry.flight);
  attempt->id = entry.id;
  attempt->caller = flight.caller;
  attempt->is_first = entry.expiry == absl::InfinitePast();
  attempt->current = entry.known.index;
  attempt->history = entry.history;
  attempt->stop = flight.stop.get_token();
  return attempt;
}

void Catalog::Finish(Attempt& attempt, absl::StatusOr<IndexPtr> result) {
  std::unique_lock lock(mutex_);
  if (attempt.stop.stop_requested()) return;
  Entry& entry = entries_.at(attempt.id);
  const Lookup before = entry.known;
  entry.history = attempt.history;
  Settle(entry, std::move(result));
  const Lookup after = entry.known;
  Evict();
  lock.unlock();
  if (options_.on_change && (after.index != before.index || after.error != before.error)) {
    options_.on_change(attempt.id, after.status);
  }
}

void Catalog::Settle(Entry& entry, absl::StatusOr<IndexPtr> result) {
  const absl::Time now = absl::Now();
  const bool may_pass = MayPass(result.ok() ? entry.history.search_failure : result.status());
  entry.failures = may_pass ? entry.failures + 1 : 0;
  entry.misses = absl::IsNotFound(result.status()) ? entry.misses + 1 : 0;
  const absl::Duration lifetime =
      may_pass
          ? BackOff(options_.retry, entry.failures, options_.max_retry)
          : BackOff(options_.recheck, entry.misses, options_.recheck * options_.max_miss_factor);
  entry.expiry = now + lifetime;
  if (result.ok()) {
    SetKnown(entry, ReadyLookup(*std::move(result), entry.history.search_failure));
  } else {
    const bool is_remembered = result.status() == entry.history.failure;
    const absl::Time retry_at = is_remembered ? entry.history.failed_until : entry.expiry;
    SetKnown(entry, FailedLookup(result.status(), retry_at - now));
  }
  entry.flight->result = entry.known;
  entry.flight->changed.notify_all();
  entry.flight = nullptr;
  --usage_.loads;
  MarkUsed(entry);
}

std::optional<Lookup> Catalog::Peek(const BuildId& id) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return std::nullopt;
  return found->second.flight ? found->second.flight->Now() : found->second.known;
}

void Catalog::Invalidate(const BuildId& id) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (!entry.flight) return Erase(entry);
  if (!entry.flight->stop.request_stop()) return;  // The catalog is being destroyed.
  entry.history = {};
  SetKnown(entry, {});
  std::shared_ptr<Attempt> again = NewAttempt(entry);
  lock.unlock();
  loader_->Start(std::move(again));
}

void Catalog::Unmap(const BuildId& id, const IndexName& name) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (!entry.flight && entry.known.index && entry.known.index->name() == name) Erase(entry);
}

void Catalog::StopWaiting() {
  const std::lock_guard lock(mutex_);
  is_draining_ = true;
}

Catalog::Usage Catalog::usage() {
  const std::lock_guard lock(mutex_);
  usage_.entries = entries_.size();
  return usage_;
}

void Catalog::SetKnown(Entry& entry, Lookup known) {
  if (entry.known.index) {
    usage_.mapped_bytes -= entry.known.index->memory_size();
    --usage_.mapped_indexes;
  }
  entry.known = std::move(known);
  if (entry.known.index) {
    usage_.mapped_bytes += entry.known.index->memory_size();
    ++usage_.mapped_indexes;
  }
}

// Puts the entry at the end of the list that it belongs in, if any.
void Catalog::MarkUsed(Entry& entry) {
  std::list<Entry*>* list = entry.known.index ? &mapped_ : &unmapped_;
  if (entry.flight) {
    list = nullptr;
    if (entry.list) entry.list->erase(entry.position);
  } else if (entry.list) {
    list->splice(list->end(), *entry.list, entry.position);
  } else {
    entry.position = list->insert(list->end(), &entry);
  }
  entry.list = list;
}

void Catalog::Erase(Entry& entry) {
  SetKnown(entry, {});
  entry.list->erase(entry.position);
  entries_.erase(entries_.find(entry.id));
}

void Catalog::Evict() {
  // The newest stays even if it alone exceeds the budget, or it would be opened for every call.
  while (mapped_.size() > 1 && (usage_.mapped_bytes > options_.mapped_bytes ||
                                usage_.mapped_indexes > options_.mapped_indexes)) {
    Erase(*mapped_.front());
    ++usage_.evictions;
  }
  while (!unmapped_.empty() && entries_.size() > options_.entries) Erase(*unmapped_.front());
}

}  // namespace typesight
