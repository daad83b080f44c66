#include "core/profile/formats/callgrind.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/mapped_files.h"

namespace typesight {
namespace {

constexpr size_t kMostCallgrindEvents = 64;  // callgrind has about 20.

// Reads and writes are one part of a report, which has a column for each.
Event CallgrindEvent(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kReadsAndWrites[] = {
      {"Dr", "Dw"}, {"D1mr", "D1mw"}, {"DLmr", "DLmw"}};
  Event event{.name = std::string(name), .is_default = false, .precision = Precision::kExact};
  for (const auto& [reads, writes] : kReadsAndWrites) {
    if (name != reads && name != writes) continue;
    event.is_default = true;
    event.part = fmt::format("{} + {}", reads, writes);
    event.access = name == reads ? v1::ACCESS_LOAD : v1::ACCESS_STORE;
  }
  return event;
}

std::optional<uint64_t> ParseCallgrindNumber(std::string_view word) {
  return HasHexPrefix(word) ? ParseHex(word) : ParseDecimal(word);
}

// "fib'2" is fib as it calls itself, and a function without a symbol is named by its address.
std::string_view PlainFunctionName(std::string_view name) {
  if (HasHexPrefix(name) || name == "???") return "";
  const size_t mark = name.rfind('\'');
  return mark != name.npos && ParseDecimal(name.substr(mark + 1)) ? name.substr(0, mark) : name;
}

// A name is written once as "(12) name", and from then on as "(12)".
template <typename Value>
class CompressedNames {
 public:
  absl::StatusOr<Value> Read(std::string_view text,
                             absl::FunctionRef<Value(std::string_view)> add) {
    const size_t close = text.find(')');
    const std::optional<uint64_t> number = text.starts_with('(') && close != std::string_view::npos
                                               ? ParseDecimal(text.substr(1, close - 1))
                                               : std::nullopt;
    if (!number) return add(text);
    if (const std::string_view name = Trim(text.substr(close + 1)); !name.empty()) {
      return values_[*number] = add(name);
    }
    if (const auto known = values_.find(*number); known != values_.end()) return known->second;
    return absl::InvalidArgumentError(fmt::format("no earlier line names ({})", *number));
  }

 private:
  absl::flat_hash_map<uint64_t, Value> values_;
};

class CallgrindReader {
 public:
  explicit CallgrindReader(const ProcessFilter& filter) : filter_(filter) {}

  absl::Status AddLine(std::string_view line) {
    line = Trim(line);
    if (line.empty() || line.starts_with('#')) return absl::OkStatus();
    if (!absl::ascii_isalpha(line.front())) return AddCosts(line);
    const size_t end = line.find_first_of("=:");
    if (end == std::string_view::npos) return absl::InvalidArgumentError("it is not callgrind's");
    const std::string_view key = line.substr(0, end);
    const std::string_view value = Trim(line.substr(end + 1));
    return line[end] == ':' ? AddHeader(key, value) : AddContext(key, value);
  }

  absl::StatusOr<Profile> Finish() && {
    if (columns_.empty()) return absl::InvalidArgumentError("it is cut short in its header");
    if (!is_part_complete_) {
      profile_.warnings.emplace_back("it has no line of totals, so it may be cut short.");
    }
    if (std::ranges::none_of(profile_.events, &Event::is_default)) {
      profile_.events.front().is_default = true;
      profile_.warnings.emplace_back(
          "it counts no reads or writes.\n  try: valgrind --tool=callgrind --cache-sim=yes");
    }
    return std::move(profile_);
  }

 private:
  absl::Status AddHeader(std::string_view key, std::string_view value) {
    if (key == "events") return SetEvents(value);
    if (key == "positions") {
      has_addresses_ = TakeWord(value) == "instr";
      for (positions_ = 1; !TakeWord(value).empty();) ++positions_;
    } else if (key == "pid") {
      pid_ = static_cast<int64_t>(ParseDecimal(value).value_or(ProcessFilter::kUnknown));
    } else if (key == "cmd") {
      const std::string_view program = TakeWord(value);
      program_ = program.substr(program.rfind('/') + 1, kLongestPath);
    } else if (key == "totals") {
      is_part_complete_ = true;
    }
    return absl::OkStatus();
  }

  // A file may have several parts, each with its own header.
  absl::Status SetEvents(std::string_view names) {
    std::vector<Event>& events = profile_.events;
    columns_.clear();
    for (std::string_view name; !(name = TakeWord(names)).empty();) {
      columns_.push_back(std::ranges::find(events, name, &Event::name) - events.begin());
      if (columns_.back() == events.size()) events.push_back(CallgrindEvent(name));
      if (std::max(events.size(), columns_.size()) > kMostCallgrindEvents) {
        return absl::InvalidArgumentError(
            fmt::format("it has more than the limit of {} events", kMostCallgrindEvents));
      }
    }
    is_kept_ = filter_.Keeps(pid_, program_);
    site_.process = filter_.LabelOf(pid_, program_, profile_);
    return absl::OkStatus();
  }

  // The names of callees and of jumps' targets matter only as later lines may refer to them.
  absl::Status AddContext(std::string_view key, std::string_view value) {
    if (key == "ob" || key == "cob") {
      ASSIGN_OR_RETURN(const uint32_t module, objects_.Read(value, [&](std::string_view path) {
        return ModuleAt(path.substr(0, kLongestPath));
      }));
      if (key == "ob") site_.module = module;
    } else if (key == "fn" || key == "cfn" || key == "jfn") {
      ASSIGN_OR_RETURN(const StringId name, functions_.Read(value, [&](std::string_view function) {
        return profile_.names.Intern(PlainFunctionName(function));
      }));
      if (key == "fn") site_.function = name;
    } else if (key == "calls") {
      is_next_inclusive_ = true;
    }
    return absl::OkStatus();
  }

  // Code outside any file's .text, such as a PLT stub, is in the object "???".
  uint32_t ModuleAt(std::string_view path) {
    if (path == "???") return Profile::kNoModule;
    const auto [entry, is_new] = modules_.try_emplace(std::string(path), profile_.modules.size());
    if (is_new) profile_.modules.push_back({.path = entry->first, .base = Module::Base::kVirtual});
    return entry->second;
  }

  // An address is a number, or relative to the last one: "+3", "-16" or "*".
  absl::Status MoveTo(std::string_view word) {
    if (word == "*") return absl::OkStatus();
    const bool is_relative = word.starts_with('+') || word.starts_with('-');
    const std::optional<uint64_t> number = ParseCallgrindNumber(word.substr(is_relative ? 1 : 0));
    if (!number) return absl::InvalidArgumentError(fmt::format("'{:.60}' is no address", word));
    site_.address = (is_relative ? site_.address : 0) + (word.front() == '-' ? -*number : *number);
    return absl::OkStatus();
  }

  absl::Status AddCosts(std::string_view line) {
    if (!has_addresses_) {
      return absl::InvalidArgumentError(
          "it has costs for source lines, not for instructions.\n  try: valgrind --tool=callgrind "
          "--dump-instr=yes --cache-sim=yes");
    }
    RETURN_IF_ERROR(MoveTo(TakeWord(line)));
    // The line after "calls=" has what the callee cost, which its own lines have too.
    if (std::exchange(is_next_inclusive_, false)) return absl::OkStatus();
    for (size_t n = 1; n < positions_ && !line.empty(); ++n) TakeWord(line);
    is_part_complete_ = false;
    std::string_view word;
    for (size_t column = 0; !(word = TakeWord(line)).empty(); ++column) {
      const std::optional<uint64_t> count = ParseCallgrindNumber(word);
      if (!count || column >= columns_.size()) {
        return absl::InvalidArgumentError(
            fmt::format("'{:.60}' is not the count of an event that the header names", word));
      }
      site_.event = columns_[column];
      if (site_.event == 0) profile_.samples = SaturatingAdd(profile_.samples, *count);
      if (*count != 0 && is_kept_) profile_.sites[site_] += {.samples = *count, .weight = *count};
    }
    return absl::OkStatus();
  }

  const ProcessFilter& filter_;
  Profile profile_{.has_only_paths = true};
  absl::flat_hash_map<std::string, uint32_t> modules_;
  CompressedNames<uint32_t> objects_;
  CompressedNames<StringId> functions_;

  // From the header.
  int64_t pid_ = ProcessFilter::kUnknown;
  std::string program_;
  bool is_kept_ = true;
  bool has_addresses_ = false;
  size_t positions_ = 1;           // The columns before the counts.
  std::vector<uint16_t> columns_;  // The event of each count.

  Site site_;
  bool is_next_inclusive_ = false;
  bool is_part_complete_ = false;
};

}  // namespace

// Valgrind has written the first of these since version 3.13.
bool IsCallgrind(std::string_view start) {
  start = Trim(start);
  return start.starts_with("# callgrind format") ||
         (start.starts_with("version: 1") && start.find("creator: callgrind") != start.npos);
}

absl::StatusOr<Profile> ReadCallgrind(Input& input, const ProcessFilter& filter) {
  CallgrindReader reader(filter);
  RETURN_IF_ERROR(ForEachLine(input, [&](std::string_view line) { return reader.AddLine(line); }));
  return std::move(reader).Finish();
}

}  // namespace typesight
