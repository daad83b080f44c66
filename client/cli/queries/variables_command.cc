#include <fmt/format.h>

#include "client/cli/queries/addresses.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/answer.h"
#include "client/render/short_names.h"
#include "client/render/words.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

using LiveVariable = v1::ListVariablesResponse::Variable;

Cell LocationCell(const LiveVariable& variable) {
  if (variable.locations().empty()) return {"(optimised out)", Style::kDim};
  std::vector<std::string> pieces;
  for (const auto& piece : variable.locations()) {
    const uint64_t last = uint64_t{piece.piece_offset()} + piece.piece_size() - 1;
    pieces.push_back(piece.piece_size() == 0 ? piece.description()
                                             : fmt::format("bytes {}-{} {}", piece.piece_offset(),
                                                           last, piece.description()));
  }
  return fmt::format("{}", fmt::join(pieces, "; "));
}

std::string VariablesText(uint64_t address, const v1::ListVariablesResponse& reply) {
  const Painter& paint = StandardPainter();
  std::string text = paint(Style::kHeading, Hex(address));
  if (!reply.place().symbol().empty()) {
    text += "  " + paint(Style::kHeading, PlaceName(reply.place()));
  }
  if (reply.outcome() != v1::OUTCOME_OK) {
    return text + "  " + paint(Style::kProblem, fmt::format("({})", Word(reply.outcome()))) + "\n";
  }
  if (reply.variables().empty()) return text + "\n  no variable is in scope\n";
  TextTable table("rllll");
  table.AddHeading({"SCOPE", "OF", "VARIABLE", "TYPE", "LOCATION"});
  for (const LiveVariable& variable : reply.variables()) {
    table.Add({std::to_string(variable.scope_depth()),
               variable.scope(),
               {variable.name(), Style::kMember},
               {ShortName(variable.type()), Style::kType},
               LocationCell(variable)});
  }
  return text + "\n" + table.Render(paint, "  ");
}

JsonObject VariableJson(const LiveVariable& variable) {
  std::vector<JsonObject> locations;
  for (const auto& piece : variable.locations()) {
    JsonObject& location = locations.emplace_back().Add("location", piece.description());
    if (piece.piece_size() != 0) {
      location.Add("piece_offset", piece.piece_offset()).Add("piece_size", piece.piece_size());
    }
  }
  JsonObject json;
  json.Add("name", variable.name())
      .Add("type", variable.type())
      .Add("size", variable.size())
      .Add("is_parameter", variable.is_parameter())
      .Add("scope", variable.scope())
      .Add("scope_depth", variable.scope_depth())
      .Add("locations", locations);
  return json;
}

std::string VariablesJson(uint64_t address, const v1::ListVariablesResponse& reply) {
  return JsonObject()
      .Add("address", Hex(address))
      .Add("status", Word(reply.outcome()))
      .AddUnlessEmpty("place", PlaceName(reply.place()))
      .Add("variables", JsonList(reply.variables(), VariableJson))
      .Line();
}

}  // namespace

absl::Status RunVariables(const QueryOptions& options) {
  const auto list = [&](const Client& client, const Target& target,
                        uint64_t address) -> absl::StatusOr<std::string> {
    auto request = target.NewRequest<v1::ListVariablesRequest>();
    request.set_address(address);
    ASSIGN_OR_RETURN(const auto reply, client.Ask<v1::ListVariablesResponse>(request));
    return options.format == Format::kText ? VariablesText(address, reply)
                                           : VariablesJson(address, reply);
  };
  return PrintForEachAddress(options, list);
}

}  // namespace typesight
