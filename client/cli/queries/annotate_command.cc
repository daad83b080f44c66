#include <fmt/format.h>

#include "client/cli/queries/addresses.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/answer.h"
#include "core/base/status_macros.h"
#include "proto/answer_rows.h"

namespace typesight {
namespace {

std::string ListingText(const v1::AnnotateFunctionResponse& listing) {
  constexpr int kInstructionWidth = 40;
  const Painter& paint = StandardPainter();
  std::string text =
      paint(Style::kHeading, fmt::format("{:#x}  {}", listing.entry(), listing.function())) + "\n";
  for (const auto& instruction : listing.instructions()) {
    const v1::Answer answer = AnswerAt(listing.answers(), instruction.row());
    const std::string code = Printable(instruction.text());
    text += "  " + paint(Style::kDim, Hex(instruction.address()));
    text +=
        answer.outcome() == v1::OUTCOME_NO_MEMORY_OPERAND
            ? fmt::format("  {}\n", code)
            : fmt::format("  {:{}}  {}\n", code, kInstructionWidth, AnswerPhrase(answer, paint));
  }
  return text;
}

std::string ListingJson(const v1::AnnotateFunctionResponse& listing) {
  std::string text;
  for (const auto& instruction : listing.instructions()) {
    text += JsonObject()
                .Add("address", Hex(instruction.address()))
                .Merge(AnswerJson(AnswerAt(listing.answers(), instruction.row())))
                .Add("function", listing.function())
                .Add("instruction", instruction.text())
                .Line();
  }
  return text;
}

absl::Status CheckListing(const v1::AnnotateFunctionResponse& listing) {
  for (const auto& instruction : listing.instructions()) {
    if (std::cmp_greater_equal(instruction.row(), listing.answers().outcome_size())) {
      return absl::InternalError("the reply refers to an answer that it lacks");
    }
  }
  return CheckAnswerTable(listing.answers());
}

}  // namespace

absl::Status RunAnnotate(const QueryOptions& options) {
  const auto annotate = [&](const Client& client, const Target& target,
                            uint64_t address) -> absl::StatusOr<std::string> {
    auto request = target.NewRequest<v1::AnnotateFunctionRequest>();
    request.set_address(address);
    const auto listing = client.Ask<v1::AnnotateFunctionResponse>(request);
    if (absl::IsNotFound(listing.status())) {
      return BadAddress{
          .text = Hex(address), .outcome = v1::OUTCOME_NO_SYMBOL, .reason = "it is in no function"}
          .Row(options.format);
    }
    RETURN_IF_ERROR(listing.status());
    RETURN_IF_ERROR(CheckListing(*listing));
    return options.format == Format::kText ? ListingText(*listing) : ListingJson(*listing);
  };
  return PrintForEachAddress(options, annotate);
}

}  // namespace typesight
