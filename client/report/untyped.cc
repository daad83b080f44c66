#include "client/report/untyped.h"

#include <fmt/format.h>

#include <algorithm>

namespace typesight {
namespace {

constexpr double kNotableReason = 0.01;
constexpr double kNotablyUnowned = 0.05;

// Names the costliest binary, and the way out for that one.
UntypedReason ReasonFromGaps(v1::Outcome outcome, const ResolvedProfile& profile) {
  const auto gap = std::ranges::find(profile.gaps, outcome, &Gap::outcome);
  if (gap == profile.gaps.end()) return {.why = "a binary or its debug information is missing"};
  const auto others = std::ranges::count(profile.gaps, outcome, &Gap::outcome) - 1;
  const std::string name = gap->binary.substr(gap->binary.rfind('/') + 1);
  return {
      .why = fmt::format("{}: {}{}", name, gap->reason.substr(0, gap->reason.find('\n')),
                         others == 0 ? "" : fmt::format(" (and {} more, listed below)", others)),
      .way_out = gap->way_out};
}

UntypedReason ReasonFor(const v1::UntypedTotals& untyped, const ResolvedProfile& profile) {
  switch (untyped.outcome()) {
    case v1::OUTCOME_OK:
      return {.why = "the memory is the compiler's: saved registers, constants, vtables, the GOT"};
    case v1::OUTCOME_NO_MEMORY_OPERAND:
      return {.why = "the instruction touches no memory: it computes or branches",
              .way_out = "perf mem record, which samples only accesses, where the CPU allows it"};
    case v1::OUTCOME_AMBIGUOUS:
      return {.why = "several instructions or types may be meant",
              .way_out = "an exact event such as cycles:P, or perf record -b"};
    case v1::OUTCOME_UNKNOWN_BINARY:
    case v1::OUTCOME_NO_DEBUG_INFO:
    case v1::OUTCOME_NO_CODE:
      return ReasonFromGaps(untyped.outcome(), profile);
    case v1::OUTCOME_NO_SYMBOL:
    case v1::OUTCOME_NO_UNIT:
      return {.why =
                  "the code has no types: it is assembly, as memcpy is, or was built without -g"};
    case v1::OUTCOME_NOT_INSTRUCTION:
    case v1::OUTCOME_BAD_ADDRESS:
      return {.why = "the address is at no instruction of the binary",
              .way_out = "check that it is the binary that ran"};
    case v1::OUTCOME_UNSUPPORTED_ARCHITECTURE:
    case v1::OUTCOME_UNSUPPORTED_LANGUAGE:
      return {.why = "typesight does not analyse the code's CPU or language"};
    case v1::OUTCOME_GUESS_LEFT_OUT:
      return {.why = "the type is only a guess", .way_out = "leave out --no-guesses"};
    case v1::OUTCOME_IDLE:
      return {.why = "the CPU was idle"};
    default:
      return {.why = "the pointer has no type here, as in memcpy or after a cast",
              .way_out = "typesight explain, on an address from --sort type,symoff"};
  }
}

}  // namespace

std::string UntypedHeadline(const EventReport& report) {
  uint64_t untyped = 0;
  for (const v1::UntypedTotals& some : report.totals.untyped()) untyped += some.totals().weight();
  if (untyped == 0) return "";
  uint64_t in_rows = 0;
  for (const DataRow& row : report.data) in_rows += row.totals.weight();
  uint64_t typed = 0;
  for (const v1::TypeTotals& type : report.totals.types()) typed += type.totals().weight();
  const uint64_t whole = report.totals.total().weight();
  if (Fraction(in_rows - std::min(in_rows, typed), whole) < kNotableReason)
    return fmt::format("{} has no type.", Percent(untyped, whole));
  return fmt::format("{} has no type. Of that, {} still has an owner, and so a row below.",
                     Percent(untyped, whole), Percent(in_rows - typed, whole));
}

std::vector<UntypedReason> UntypedReasons(const EventReport& report,
                                          const ResolvedProfile& profile) {
  std::vector<UntypedReason> reasons;
  for (const v1::UntypedTotals& untyped : report.totals.untyped()) {
    const UntypedReason reason = ReasonFor(untyped, profile);
    auto same = std::ranges::find(reasons, reason.why, &UntypedReason::why);
    if (same == reasons.end()) same = reasons.insert(same, reason);
    same->weight += untyped.totals().weight();
  }
  std::ranges::stable_sort(reasons, std::greater(), &UntypedReason::weight);
  while (reasons.size() > 1 &&
         Fraction(reasons.back().weight, report.totals.total().weight()) < kNotableReason) {
    reasons.pop_back();
  }
  return reasons;
}

std::string OwnerHint(const EventReport& report, const ResolvedProfile& profile) {
  uint64_t unowned = 0;
  for (const Use& use : report.event->uses) {
    const v1::Answer& answer = *use.answer;
    const bool is_own = !answer.owner_type().empty() || !answer.holding().holders().empty();
    if (!is_own && answer.access() != v1::ACCESS_UNSPECIFIED &&
        answer.kind() <= v1::MEMORY_KIND_DATA)
      unowned += use.cost.weight;
  }
  const uint64_t whole = report.totals.total().weight();
  if (profile.has_unwound_stacks || Fraction(unowned, whole) < kNotablyUnowned) return "";
  return fmt::format(
      "{} has no known owner. Full call stacks tell whose data a shared function works on: try "
      "perf "
      "record --call-graph dwarf.",
      Percent(unowned, whole));
}

}  // namespace typesight
