#include "core/profile/formats/pprof_file.h"

#include <fmt/format.h>

#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/perf_modules.h"
#include "core/profile/formats/pprof_size.h"
#include "proto/limits.h"

namespace typesight {
namespace {

constexpr int kMaxValueTypes = 1000;
constexpr size_t kLongestEventName = 256;

// Profilers that have already worked out virtual addresses write a mapping that covers everything.
bool CoversEverything(const pprof::Mapping& mapping) {
  return mapping.memory_start() == 0 && mapping.file_offset() == 0 &&
         (mapping.memory_limit() == 0 || mapping.memory_limit() == UINT64_MAX);
}

uint64_t BiasOf(const pprof::Mapping& mapping, Module::Base base) {
  if (base == Module::Base::kFile) return mapping.memory_start() - mapping.file_offset();
  // From perf, the kernel's file offset is the address of its anchor.
  const bool is_anchor =
      base == Module::Base::kSymbol && mapping.file_offset() >= mapping.memory_start();
  return is_anchor ? mapping.file_offset() : mapping.memory_start();
}

}  // namespace

absl::StatusOr<PprofFile> PprofFile::Parse(std::string_view bytes) {
  std::string inflated;
  if (IsGzip(bytes)) {
    ASSIGN_OR_RETURN(inflated, Gunzip(bytes, kMaxBytes));
    bytes = inflated;
  }
  if (bytes.size() > kMaxBytes) {
    return absl::InvalidArgumentError(
        fmt::format("it is larger than pprof's limit here, {} MiB", kMaxBytes >> 20));
  }
  if (ParsedSizeOfPprof(bytes) > kMaxParsedBytes) {
    return absl::OutOfRangeError(fmt::format(
        "it has so many records that reading it would take more than the limit of {} MiB",
        kMaxParsedBytes >> 20));
  }
  PprofFile file;
  const pprof::Profile& message = file.message_;
  if (!file.message_.ParseFromArray(bytes.data(), bytes.size()) || message.string_table().empty() ||
      !message.string_table(0).empty() || message.sample_type_size() > kMaxValueTypes) {
    return absl::InvalidArgumentError("it is not a pprof profile, or is cut short");
  }
  file.PlaceLocations();
  return file;
}

std::string_view PprofFile::String(int64_t position) const {
  if (position < 0 || position >= message_.string_table_size()) return {};
  return message_.string_table(position);
}

Module PprofFile::ModuleOf(const pprof::Mapping& mapping) const {
  const std::string_view path = String(mapping.filename()).substr(0, kLongestPath);
  if (IsAnonymous(path)) return {.path = "[anonymous]"};
  Module module = KernelImageNamed(path).value_or(
      Module{.path = std::string(path), .base = Module::Base::kFile});
  if (CoversEverything(mapping) || path.ends_with(".ko")) module.base = Module::Base::kVirtual;
  // A longer one is Go's own id in hex, which is not the ELF note's.
  if (const std::string_view id = String(mapping.build_id()); id.size() <= 2 * kMaxBuildIdBytes) {
    module.id = ParseBuildId(id).value_or(BuildId());
  }
  return module;
}

void PprofFile::PlaceLocations() {
  absl::flat_hash_map<uint64_t, uint32_t> module_by_id;
  for (const pprof::Mapping& mapping : message_.mapping()) {
    module_by_id[mapping.id()] = modules_.size();
    modules_.push_back(ModuleOf(mapping));
  }
  for (const pprof::Location& location : message_.location()) {
    location_by_id_[location.id()] = places_.size();
    Place& place = places_.emplace_back();
    const auto module = module_by_id.find(location.mapping_id());
    if (module == module_by_id.end() || location.address() == 0) continue;
    place.module = module->second;
    const Module::Base base = modules_[place.module].base;
    if (base == Module::Base::kNone) continue;
    place.address = location.address() - BiasOf(message_.mapping(place.module - 1), base);
  }
}

std::optional<int> PprofFile::LeafOf(const pprof::Sample& sample) const {
  if (sample.location_id().empty()) return std::nullopt;
  const auto leaf = location_by_id_.find(sample.location_id(0));
  return leaf == location_by_id_.end() ? std::nullopt : std::optional(leaf->second);
}

int PprofFile::DefaultValue() const {
  for (int value = 0; value < message_.sample_type_size() && message_.default_sample_type() != 0;
       ++value) {
    if (String(message_.sample_type(value).type()) == String(message_.default_sample_type())) {
      return value;
    }
  }
  return message_.sample_type_size() - 1;
}

bool PprofFile::HasExactSamples() const {
  if (message_.sample_type().empty()) return false;
  const std::string_view name = String(message_.sample_type(DefaultValue()).type());
  const size_t modifiers = name.find_last_of(":/");
  return name.find("faults") != std::string_view::npos ||
         (modifiers != std::string_view::npos &&
          name.find("pp", modifiers) != std::string_view::npos);
}

bool PprofFile::Keeps(const ProcessFilter& filter, const pprof::Sample& sample) const {
  int64_t pid = -1;
  std::string_view name;
  for (const pprof::Label& label : sample.label()) {
    if (String(label.key()) == "pid") pid = label.num();
    if (String(label.key()) == "comm") name = String(label.str());
  }
  return filter.Keeps(pid, name);
}

Profile PprofFile::Summarize(const ProcessFilter& filter) const {
  Profile profile{.modules = modules_, .samples = static_cast<uint64_t>(message_.sample_size())};
  const int default_value = DefaultValue();
  for (const pprof::ValueType& type : message_.sample_type()) {
    profile.events.push_back({std::string(String(type.type()).substr(0, kLongestEventName)),
                              std::cmp_equal(profile.events.size(), default_value)});
  }
  const bool is_exact = HasExactSamples();
  uint64_t negative = 0;
  for (const pprof::Sample& sample : message_.sample()) {
    if (!Keeps(filter, sample)) continue;
    const std::optional<int> leaf = LeafOf(sample);
    const Place place = leaf ? places_[*leaf] : Place();
    for (int event = 0; event < std::min(sample.value_size(), message_.sample_type_size());
         ++event) {
      negative += sample.value(event) < 0 ? 1 : 0;
      profile.sites[{place.address, place.module, static_cast<uint16_t>(event), is_exact}] += {
          .samples = 1, .weight = static_cast<uint64_t>(std::max<int64_t>(0, sample.value(event)))};
    }
  }
  if (negative != 0) {
    profile.warnings.push_back(fmt::format(
        "{} negative values count as 0.\n  try: typesight diff, on the two profiles", negative));
  }
  return profile;
}

}  // namespace typesight
