#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/service/catalog/catalog.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// What /metrics shows. No label holds anything that a client chose. Thread-safe.
class Metrics {
 public:
  // What is measured when the metrics are read.
  struct Levels {
    Catalog::Usage catalog;
    uint64_t cache_bytes = 0;
    uint64_t store_bytes = 0;
    uint64_t store_build_ids = 0;
    uint64_t in_flight_bytes = 0;
    uint64_t open_streams = 0;
    std::optional<absl::Time> certificate_expiry;
  };

  Metrics();
  ~Metrics();

  // `method` is the name of a method of typesight.v1.
  void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time);
  void CountAddresses(const v1::Counts& counts);
  void CountLoad(v1::BinaryState state);
  void CountBuild(bool succeeded, absl::Duration time);
  void CountUpload(uint64_t bytes);

  // In Prometheus's text format.
  std::string Render(const Levels& levels);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace typesight
