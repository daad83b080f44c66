#include "core/profile/formats/pprof_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/mapped_files.h"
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
  if (IsAnonymous(path)) return {.path = kAnonymousName};
  Module module = KernelImageNamed(path).value_or(
      // pprof merges neighbouring mappings, so their lengths say nothing about the file.
      Module{.path = std::string(path),
             .base = Module::Base::kFile,
             .load_address = mapping.memory_start(),
             .file_offset = mapping.file_offset()});
  // Where perf finds no file for a kernel module, it has the module's name in brackets.
  const bool is_in_kernel = mapping.memory_start() >> 62 == 3;
  if (module.base == Module::Base::kFile &&
      (NamesKernelModule(path) ||
       (is_in_kernel && path.starts_with('[') && path != "[vsyscall]"))) {
    module.base = Module::Base::kModuleBase;
  }
  if (CoversEverything(mapping)) module.base = Module::Base::kVirtual;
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

absl::InlinedVector<int, kCallersKept> PprofFile::CallersOf(const pprof::Sample& sample) const {
  absl::InlinedVector<int, kCallersKept> callers;
  for (int n = 1; n < sample.location_id_size() && callers.size() < kCallersKept; ++n) {
    const auto caller = location_by_id_.find(sample.location_id(n));
    if (caller == location_by_id_.end()) break;
    callers.push_back(caller->second);
  }
  return callers;
}

std::vector<PprofColumn> PprofFile::Columns() const {
  std::vector<PprofColumn> columns;
  for (const pprof::ValueType& type : message_.sample_type()) {
    columns.push_back({String(type.type()).substr(0, kLongestEventName), String(type.unit())});
  }
  for (const pprof::Sample& sample : message_.sample()) {
    for (int n = 0; n < std::min(sample.value_size(), message_.sample_type_size()); ++n) {
      columns[n].is_used |= sample.value(n) != 0;
    }
  }
  return columns;
}

Precision PprofFile::DefaultPrecision() const {
  const std::vector<PprofColumn> columns = Columns();
  if (columns.empty()) return Precision::kSkids;
  return PrecisionByName(
      PerfEventOf(columns[DefaultColumn(columns, String(message_.default_sample_type()))].type));
}

PprofFile::Task PprofFile::TaskOf(const pprof::Sample& sample) const {
  Task task;
  for (const pprof::Label& label : sample.label()) {
    if (String(label.key()) == "comm") task.name = String(label.str()).substr(0, kLongestPath);
    if (String(label.key()) != "pid") continue;
    task.pid = label.str() == 0
                   ? label.num()
                   : ParseDecimal(String(label.str())).value_or(ProcessFilter::kUnknown);
  }
  return task;
}

// The outermost one, which the others were inlined into.
std::vector<StringId> PprofFile::FunctionOfEachLocation(StringTableBuilder& names) const {
  absl::flat_hash_map<int64_t, StringId> by_string;  // Many functions may share one long name.
  absl::flat_hash_map<uint64_t, StringId> by_id;
  for (const pprof::Function& function : message_.function()) {
    const int64_t name = function.name() != 0 ? function.name() : function.system_name();
    const auto [entry, is_new] = by_string.try_emplace(name);
    if (is_new) entry->second = names.Intern(String(name));
    by_id[function.id()] = entry->second;
  }
  std::vector<StringId> functions;
  for (const pprof::Location& location : message_.location()) {
    functions.push_back(location.line().empty() ? StringId::kEmpty
                                                : by_id[location.line().rbegin()->function_id()]);
  }
  return functions;
}

// A record sums all the samples that had one stack.
uint64_t PprofFile::SamplesIn(const pprof::Sample& sample, int column,
                              std::optional<size_t> counting) const {
  const auto value = [&](int n) {
    return n < sample.value_size() ? std::max<int64_t>(0, sample.value(n)) : 0;
  };
  const uint64_t fewest = value(column) != 0 ? 1 : 0;
  const bool is_in_periods =
      message_.period() > 0 &&
      String(message_.period_type().unit()) == String(message_.sample_type(column).unit());
  // A column of cycles has the unit "count" too, but counts periods and not samples.
  const bool counts_events =
      is_in_periods && counting == static_cast<size_t>(column) &&
      String(message_.sample_type(column).type()) != "samples" &&
      String(message_.period_type().type()) == String(message_.sample_type(column).type());
  if (counting && !counts_events) return std::max<uint64_t>(fewest, value(*counting));
  return std::max<uint64_t>(fewest, is_in_periods ? value(column) / message_.period() : 0);
}

Profile PprofFile::Summarize(const ProcessFilter& filter, const StackOptions& stacks) const {
  Profile profile{.modules = modules_};
  const std::vector<PprofColumn> columns = Columns();
  if (columns.empty()) return profile;
  const size_t default_column = DefaultColumn(columns, String(message_.default_sample_type()));
  const bool is_from_perf =
      PerfEventOf(columns[default_column].type) != columns[default_column].type;
  std::vector<std::optional<size_t>> counting;
  for (size_t n = 0; n < columns.size(); ++n) {
    counting.push_back(CountingColumn(columns, n));
    // "samples" is no event's name: it counts those of the default one.
    const std::string_view cause = columns[columns[n].type == "samples" ? default_column : n].type;
    profile.events.push_back({.name = std::string(columns[n].type),
                              .is_default = n == default_column,
                              .precision = PrecisionByName(PerfEventOf(cause)),
                              .is_precision_assumed = true});
  }

  const std::vector<StringId> functions = FunctionOfEachLocation(profile.names);
  uint64_t negative = 0;
  for (const pprof::Sample& sample : message_.sample()) {
    const auto [pid, name] = TaskOf(sample);
    const bool is_kept = filter.Keeps(pid, name);
    Site site{.process = filter.LabelOf(pid, name, profile), .is_idle = pid == 0};
    if (const std::optional<int> leaf = LeafOf(sample)) {
      site.address = places_[*leaf].address;
      site.module = places_[*leaf].module;
      site.function = functions[*leaf];
    }
    if (stacks.keeps_stacks && is_kept) {
      CallerList callers;
      for (const int caller : CallersOf(sample)) {
        if (!modules_[places_[caller].module].is_file()) break;
        callers.push_back({places_[caller].module, places_[caller].address});
      }
      site.stack = profile.stacks.Intern(callers);
    }
    site.is_idle &= modules_[site.module].is_kernel();
    for (int n = 0; n < std::min(sample.value_size(), message_.sample_type_size()); ++n) {
      const uint64_t samples = SamplesIn(sample, n, counting[n]);
      // Each of perf's events has samples of its own. Other columns measure the same ones.
      if (is_from_perf ? std::cmp_equal(counting[n].value_or(n), n)
                       : std::cmp_equal(n, default_column)) {
        profile.samples = SaturatingAdd(profile.samples, samples);
      }
      negative += sample.value(n) < 0 ? 1 : 0;
      if (!is_kept || samples == 0) continue;
      site.event = n;
      profile.sites[site] +=
          {samples, static_cast<uint64_t>(std::max<int64_t>(0, sample.value(n)))};
    }
  }
  if (negative != 0) {
    profile.warnings.push_back(fmt::format(
        "{} negative values count as 0.\n  try: typesight diff, on the two profiles", negative));
  }
  return profile;
}

}  // namespace typesight
