#include "server/daemon/monitoring/metrics.h"

#include <google/protobuf/descriptor.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <fstream>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "typesight/v1/profile_service.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;

// One counter for each value of an enum from 1 to `last`, labelled without the enum's prefix.
std::vector<Counter*> CountersFor(Family<Counter>& family, const std::string& label,
                                  const google::protobuf::EnumDescriptor& values, int last) {
  const size_t prefix = values.value(0)->name().rfind('_') + 1;
  std::vector<Counter*> counters(last + 1);
  for (int number = 1; number <= last; ++number) {
    const std::string name = values.FindValueByNumber(number)->name().substr(prefix);
    counters[number] = &family.Add({{label, absl::AsciiStrToLower(name)}});
  }
  return counters;
}

uint64_t ResidentBytes() {
  uint64_t total_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

}  // namespace

struct Metrics::Families {
  // Looked up ahead, because matching labels would take longer than a small call does.
  struct Method {
    Counter* successes;
    Histogram* seconds;
  };

  Family<Counter>& NewCounter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  }
  Family<Histogram>& NewHistogram(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
  }
  prometheus::Gauge& NewGauge(const std::string& name, const std::string& help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add({});
  }

  void AddMethodsOf(const google::protobuf::ServiceDescriptor& service) {
    const Histogram::BucketBoundaries bounds = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1,
                                                0.3,  1,    3,    10,   30,   100};
    for (int i = 0; i < service.method_count(); ++i) {
      const std::string& name = service.method(i)->name();
      methods[name] = {&calls.Add({{"method", name}, {"code", "OK"}}),
                       &call_seconds.Add({{"method", name}}, bounds)};
    }
  }

  prometheus::Registry registry;
  Family<Counter>& calls = NewCounter("typesight_calls_total", "Calls, and batches of streams.");
  Family<Histogram>& call_seconds = NewHistogram("typesight_call_duration_seconds",
                                                 "Time in a call, with any wait for a binary.");
  absl::flat_hash_map<std::string_view, Method> methods;
  std::vector<Counter*> addresses =
      CountersFor(NewCounter("typesight_addresses_total", "Addresses that were resolved."),
                  "outcome", *v1::Outcome_descriptor(), v1::Outcome_MAX);
  std::vector<Counter*> loads =
      CountersFor(NewCounter("typesight_loads_total", "Times that a binary came into a state."),
                  "state", *v1::BinaryState_descriptor(), v1::BINARY_STATE_MALFORMED);
  Family<Counter>& builds = NewCounter("typesight_builds_total", "Runs of the indexer.");
  Counter& good_builds = builds.Add({{"result", "ok"}});
  Counter& bad_builds = builds.Add({{"result", "failed"}});
  Histogram& build_seconds =
      NewHistogram("typesight_build_duration_seconds", "Time of one run of the indexer.")
          .Add({}, Histogram::BucketBoundaries{0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000});
  Counter& uploaded_bytes =
      NewCounter("typesight_uploaded_bytes_total", "Size of the files that were stored.").Add({});

  std::mutex render_mutex;  // For those below, which are set when they are read.
  Counter& evictions =
      NewCounter("typesight_evictions_total", "Indexes unmapped to stay in budget.").Add({});
  prometheus::Gauge& mapped_bytes =
      NewGauge("typesight_mapped_bytes", "Memory that the mapped indexes can take.");
  prometheus::Gauge& mapped_indexes = NewGauge("typesight_mapped_indexes", "Mapped indexes.");
  prometheus::Gauge& cache_bytes = NewGauge("typesight_cache_bytes", "Size of indexes on disk.");
  prometheus::Gauge& pending =
      NewGauge("typesight_pending_binaries", "Binaries being looked for, fetched or indexed.");
  prometheus::Gauge& resident =
      NewGauge("process_resident_memory_bytes", "Memory of the daemon, with mapped indexes.");
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {
  families_->AddMethodsOf(*v1::ResolveRequest::descriptor()->file()->service(0));
  families_->AddMethodsOf(*v1::AggregateRequest::descriptor()->file()->service(0));
  families_->AddMethodsOf(*v1::UploadRequest::descriptor()->file()->service(0));
}

Metrics::~Metrics() = default;

void Metrics::CountCall(std::string_view method, absl::StatusCode code, absl::Duration time) {
  const Families::Method& known = families_->methods.at(method);
  known.seconds->Observe(absl::ToDoubleSeconds(time));
  if (code == absl::StatusCode::kOk) return known.successes->Increment();
  families_->calls.Add({{"method", std::string(method)}, {"code", absl::StatusCodeToString(code)}})
      .Increment();
}

void Metrics::CountAddresses(const v1::Counts& counts) {
  for (const v1::Counts::OfOutcome& entry : counts.outcomes()) {
    families_->addresses[entry.outcome()]->Increment(static_cast<double>(entry.count()));
  }
}

void Metrics::CountLoad(v1::BinaryState state) { families_->loads[state]->Increment(); }

void Metrics::CountBuild(bool succeeded, absl::Duration time) {
  (succeeded ? families_->good_builds : families_->bad_builds).Increment();
  families_->build_seconds.Observe(absl::ToDoubleSeconds(time));
}

void Metrics::CountUpload(uint64_t bytes) {
  families_->uploaded_bytes.Increment(static_cast<double>(bytes));
}

std::string Metrics::Render(const Catalog::Usage& usage, uint64_t cache_bytes) {
  Families& all = *families_;
  const std::lock_guard lock(all.render_mutex);
  all.evictions.Increment(static_cast<double>(usage.evictions) - all.evictions.Value());
  all.mapped_bytes.Set(static_cast<double>(usage.mapped_bytes));
  all.mapped_indexes.Set(static_cast<double>(usage.mapped_indexes));
  all.cache_bytes.Set(static_cast<double>(cache_bytes));
  all.pending.Set(static_cast<double>(usage.loads));
  all.resident.Set(static_cast<double>(ResidentBytes()));
  return prometheus::TextSerializer().Serialize(all.registry.Collect());
}

}  // namespace typesight
