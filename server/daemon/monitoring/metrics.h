#pragma once

#include <cstdint>
#include <memory>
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
  Metrics();
  ~Metrics();

  // `method` is the name of a method of typesight.v1.
  void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time);
  void CountAddresses(const v1::Counts& counts);
  void CountLoad(v1::BinaryState state);
  void CountBuild(bool succeeded, absl::Duration time);
  void CountUpload(uint64_t bytes);

  // In Prometheus's text format.
  std::string Render(const Catalog::Usage& usage, uint64_t cache_bytes);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace typesight
