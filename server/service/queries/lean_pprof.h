#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/profile/formats/pprof_file.h"
#include "server/service/catalog/call.h"

namespace typesight {

// A pprof profile whose samples stay as the bytes that they came in, and are parsed one at a time.
// They are most of a large profile, and as messages they would take twenty times as much.
class LeanPprof {
 public:
  // `bytes` may be gzipped, and must outlive the result. It reserves what it and Write need.
  static absl::StatusOr<LeanPprof> Parse(std::string_view bytes, const Call& call);

  // All but the samples. One stands in for them, with a 1 for each type of value that any has.
  PprofFile& tables() { return tables_; }

  uint64_t sample_count() const { return sample_count_; }

  // For each location, whether a sample was taken there.
  const std::vector<bool>& is_leaf() const { return is_leaf_; }

  // The profile with each sample as `edit` leaves it, gzipped if it was. `edit` may add strings.
  absl::StatusOr<std::string> Write(const Call& call,
                                    absl::FunctionRef<void(pprof::Sample&)> edit) &&;

 private:
  absl::Status ParseTables(const Call& call);
  absl::Status SurveySamples(const Call& call);
  absl::Status ForEachSample(const Call& call, absl::FunctionRef<void(pprof::Sample&)> visit) const;

  std::unique_ptr<const std::string> inflated_;  // Null unless it was gzipped.
  std::string_view plain_;
  PprofFile tables_;
  uint64_t sample_count_ = 0;
  std::vector<bool> is_leaf_;
};

}  // namespace typesight
