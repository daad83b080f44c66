#include "server/daemon/monitoring/metrics.h"

#include <google/protobuf/descriptor.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "server/daemon/config/machine.h"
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
  // The registry hands back the one that it has under that name.
  void SetGauge(const std::string& name, const std::string& help, uint64_t value) {
    prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add({}).Set(
        static_cast<double>(value));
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

  std::mutex render_mutex;  // For this and the gauges, which are set when they are read.
  Counter& evictions =
      NewCounter("typesight_evictions_total", "Indexes unmapped to stay in budget.").Add({});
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

std::string Metrics::Render(const Levels& levels) {
  Families& all = *families_;
  const Catalog::Usage& usage = levels.catalog;
  const std::lock_guard lock(all.render_mutex);
  all.evictions.Increment(static_cast<double>(usage.evictions) - all.evictions.Value());
  all.SetGauge("typesight_mapped_bytes", "Memory that the mapped indexes can take.",
               usage.mapped_bytes);
  all.SetGauge("typesight_mapped_indexes", "Mapped indexes.", usage.mapped_indexes);
  all.SetGauge("typesight_pending_binaries", "Binaries being looked for, fetched or indexed.",
               usage.loads);
  all.SetGauge("typesight_cache_bytes", "Size of indexes on disk.", levels.cache_bytes);
  all.SetGauge("typesight_store_bytes", "Size of the store.", levels.store_bytes);
  all.SetGauge("typesight_store_build_ids", "Build-ids in the store.", levels.store_build_ids);
  all.SetGauge("typesight_in_flight_bytes", "Memory that calls and unread replies hold.",
               levels.in_flight_bytes);
  all.SetGauge("typesight_open_streams", "Streams of batches that are open.", levels.open_streams);
  all.SetGauge("process_resident_memory_bytes", "Memory of the daemon, with mapped indexes.",
               ResidentMemory::Now().all);
  if (levels.certificate_expiry) {
    all.SetGauge("typesight_certificate_expiry_timestamp_seconds",
                 "When the certificate that is served expires.",
                 absl::ToUnixSeconds(*levels.certificate_expiry));
  }
  return prometheus::TextSerializer().Serialize(all.registry.Collect());
}

}  // namespace typesight
