#include "client/report/advice_text.h"

#include <fmt/format.h>

#include <span>

#include "client/render/short_names.h"

namespace typesight {
namespace {

constexpr size_t kMostCompanies = 5;
constexpr size_t kMostNames = 16;

std::string NameList(std::span<const std::string> names) {
  const std::string list =
      fmt::format("{}", fmt::join(names.first(std::min(names.size(), kMostNames)), ", "));
  return names.size() <= kMostNames
             ? list
             : fmt::format("{} and {} more", list, names.size() - kMostNames);
}

std::string MemberName(const v1::Answer& answer) {
  const auto& holders = answer.holding().holders();
  if (holders.empty())
    return ShortName(answer.owner().empty() ? answer.type().name() : answer.owner());
  return fmt::format("{} of {}", holders[0].member(), ShortName(holders[0].type().name()));
}

}  // namespace

std::vector<std::string> Findings(const TypeReport& type) {
  std::vector<std::string> findings;
  for (const Advice::Company& company : type.advice.together) {
    if (findings.size() == kMostCompanies) break;
    findings.push_back(fmt::format(
        "Used together in {} ({} of the type, {}): {}.", BareFunctionName(company.function),
        Percent(company.weight, type.totals.totals().weight()),
        Counted(company.lines, "cache line"), NameList(company.members)));
  }
  for (const Advice::MixedLine& line : type.advice.mixed) {
    findings.push_back(
        fmt::format("Cache line {} mixes written ({}) with read-mostly ({}). Part them if threads "
                    "share one object.",
                    line.line, NameList(line.written), NameList(line.read_mostly)));
  }
  return findings;
}

std::string Recommendation(const TypeReport& type, uint32_t line_size) {
  if (!type.advice.proposal) return "";
  const Advice::Proposal& proposal = *type.advice.proposal;
  std::string text;
  if (!proposal.leading.empty()) text += fmt::format("Put {} first. ", NameList(proposal.leading));
  if (!proposal.apart.empty()) {
    text += fmt::format("Put {} last, with alignas({}), against false sharing. ",
                        NameList(proposal.apart), line_size);
  }
  return text +
         fmt::format("Cache lines touched: {:.1f} before, {:.1f} after. Size: {} before, {} after.",
                     proposal.lines_before, proposal.lines_after, type.layout.type().size(),
                     proposal.layout.type().size());
}

std::string DescribeSharing(const FalseSharing& pair, uint32_t line_size) {
  std::string text = fmt::format("{} is written while another thread uses {}",
                                 MemberName(*pair.written), MemberName(*pair.other));
  text += pair.is_one_object ? " in the same object" : " in the next object";
  text += fmt::format(" ({}, {}", Counted(pair.lines, "cache line"),
                      Counted(pair.count.samples, "sample"));
  if (pair.count.contended != 0) {
    text += fmt::format(", {} found modified in another core", Grouped(pair.count.contended));
  }
  return text +
         (pair.is_one_object ? ")." : fmt::format("). Align the objects to {} bytes.", line_size));
}

}  // namespace typesight
