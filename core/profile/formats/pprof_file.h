#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/profile/formats/pprof.pb.h"
#include "core/profile/formats/pprof_values.h"
#include "core/profile/profile.h"

namespace typesight {

// A profile in pprof's format.
class PprofFile {
 public:
  static constexpr size_t kMaxBytes = 128 << 20;  // Once inflated.
  static constexpr size_t kMaxParsedBytes = 1 << 30;

  // Where a location is, in the terms of a Site.
  struct Place {
    uint32_t module = Profile::kNoModule;
    uint64_t address = 0;
  };

  // The bytes may be gzipped.
  static absl::StatusOr<PprofFile> Parse(std::string_view bytes);

  pprof::Profile& message() { return message_; }

  // After the one for no module, one for each mapping, in order.
  const std::vector<Module>& modules() const { return modules_; }

  // One for each location, in order.
  const std::vector<Place>& places() const { return places_; }

  // The position of the location that a sample was taken at, if it has one.
  std::optional<int> LeafOf(const pprof::Sample& sample) const;
  // The same for the first few of its callers.
  absl::InlinedVector<int, kCallersKept> CallersOf(const pprof::Sample& sample) const;

  // Empty if there is no such string.
  std::string_view String(int64_t position) const;

  // Of the default type of value. The format does not say, but the names of perf's events do.
  Precision DefaultPrecision() const;

  // Each type of value is an event.
  Profile Summarize(const ProcessFilter& filter, const StackOptions& stacks = {}) const;

 private:
  struct Task {
    int64_t pid = ProcessFilter::kUnknown;
    std::string_view name;
  };

  Module ModuleOf(const pprof::Mapping& mapping) const;
  void PlaceLocations();
  std::vector<PprofColumn> Columns() const;
  Task TaskOf(const pprof::Sample& sample) const;
  std::vector<StringId> FunctionOfEachLocation(StringTableBuilder& names) const;
  uint64_t SamplesIn(const pprof::Sample& sample, int column, std::optional<size_t> counting) const;

  pprof::Profile message_;
  std::vector<Module> modules_ = Profile().modules;
  std::vector<Place> places_;
  absl::flat_hash_map<uint64_t, int> location_by_id_;
};

}  // namespace typesight
