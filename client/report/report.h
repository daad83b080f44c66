// What a report says, apart from its format.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/render/text.h"
#include "client/report/data_rows.h"
#include "client/report/grouping.h"
#include "core/profile/advice/advice.h"
#include "core/profile/advice/false_sharing.h"
#include "core/profile/advice/type_usage.h"
#include "core/profile/advice/use.h"

namespace typesight {

// The samples of one event, or of several that are summed.
struct EventUses {
  std::string name;
  bool is_approximate = false;            // Some samples skidded, and were moved back.
  Precision assumed = Precision::kSkids;  // Anything else was only taken from the event's name.
  Cost total;
  std::vector<Use> uses;  // A wide access has one for each member, with its share of the cost.
  std::vector<DataUse> data_uses;
};

// A binary that is missing or lacks a part, or code that has none.
struct Gap {
  std::string binary;
  std::string build_id;
  v1::Outcome outcome = v1::OUTCOME_UNKNOWN_BINARY;
  std::string reason;
  std::string way_out;   // May be empty.
  uint64_t samples = 0;  // That it cost.
  double share = 0;      // Of the weight.
};

// One or more profiles, with the answer for each sample.
struct ResolvedProfile {
  std::vector<std::string> recordings;  // Each file, and where it was made if it says so.
  bool has_unwound_stacks = false;
  uint64_t samples = 0;   // Read.
  uint64_t lost = 0;      // While recording.
  uint64_t selected = 0;  // In `events`.
  std::vector<EventUses> events;
  std::vector<Gap> gaps;  // The costliest is first.
};

struct ReportView {
  std::vector<std::string> types;   // Only these, in full. Without any, all in brief.
  std::vector<std::string> owners;  // Only their samples. Without any, all.
  std::vector<SortKey> sort;        // With any, a flat table takes the place of the rest.
  size_t limit = 20;                // The most types that are described, or rows that are listed.
  uint32_t line_size = 64;
  bool shows_library_lines = false;
  bool describes_raw_types = false;

  bool SortsBy(SortKey key) const { return std::ranges::count(sort, key) != 0; }
  bool SortsByCode() const {
    return SortsBy(SortKey::kFunction) || SortsBy(SortKey::kSymbolOffset);
  }
};

struct TypeReport {
  v1::TypeTotals totals;
  v1::TypeLayout layout;  // Without fields unless it is a record.
  TypeUsage usage;
  Advice advice;
};

struct EventReport {
  const EventUses* event = nullptr;
  // By the types that answers have. `total` is over all samples, whatever is asked for.
  v1::AggregateResponse totals;
  std::vector<TypeReport> raw_types;  // For the first of those, if the view describes them.

  std::vector<DataRow> data;
  // By the program's structs. A sample counts for each that it lies in, so they do not add up.
  v1::AggregateResponse struct_totals;
  std::vector<TypeReport> structs;                         // For the first of those.
  std::unique_ptr<std::deque<v1::Answer>> struct_answers;  // What they refer to.

  std::vector<FalseSharing> sharing;
  Grouping rows;  // By the view's keys.
};

// It refers to the profile.
struct Report {
  const ResolvedProfile* profile = nullptr;
  ReportView view;
  std::vector<EventReport> events;
};

using LayoutFinder = absl::FunctionRef<absl::StatusOr<v1::TypeLayout>(const v1::TypeSummary&)>;

// Fails if the view asks for types or owners and no sample touches any of them.
absl::StatusOr<Report> MakeReport(const ResolvedProfile& profile, ReportView view,
                                  LayoutFinder find_layout);

v1::AggregateResponse TotalsOf(std::span<const Use> uses);

// What a reader must know of an event's figures: how much is guessed, and what was assumed.
std::vector<std::string> NotesOn(const EventReport& report);

// The member's path, or what stands in its place.
std::string MemberLabel(const v1::MemberTotals& member);

// "+16". Empty if the member is not known.
std::string OffsetLabel(const v1::MemberTotals& member);

// "lvm.c:1204", without the folder. Empty if the file is not known.
std::string ShortSource(const SourceUse& source);
// "book.data (db7, Linux 6.1.0)", or the first few of several.
std::string RecordingsText(const ResolvedProfile& profile);

// Each is a whole document.
std::string TextReport(const Report& report, const Painter& paint);
std::string JsonReport(const Report& report);
std::string CsvReport(const Report& report);
std::string HtmlReport(const Report& report);

// The binaries that cost samples. Empty if there are none.
std::string GapsText(const ResolvedProfile& profile, const Painter& paint);

}  // namespace typesight
