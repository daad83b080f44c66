#include "server/service/queries/binary_queries.h"

#include <algorithm>
#include <bit>

#include "core/base/status_macros.h"
#include "server/service/queries/reply_table.h"
#include "server/service/queries/request_checks.h"

namespace typesight {

void MeasureBinary(const LoadedIndex& binary, v1::GetStatsResponse& response) {
  const Program& program = binary.program();
  uint64_t instructions = 0;
  for (const CodeGranule& granule : binary.index().answers().granules) {
    instructions += std::popcount(granule.instructions());
  }
  response.set_instructions(instructions);
  response.set_functions(std::ranges::count_if(
      program.debug.functions,
      [&](const Function& function) { return !program.image.IsImport(function.entry); }));
  response.set_capped_accesses(binary.index().answers().capped_accesses.front());
  response.set_units(program.debug.units.size());
  response.set_types(program.types.types.size() - 1);  // The first is void.
  response.set_index_size(binary.index().file_size());
}

void CountAccesses(const LoadedIndex& binary, v1::Counts& counts) {
  const AnswerTable& answers = binary.index().answers();
  Tally tally;
  for (const AnswerId id : answers.by_access) tally.Add(answers[id], 1);
  tally.WriteTo(counts);
}

void CountAddresses(const Locator& locator, std::span<const uint64_t> given, v1::Counts& counts) {
  v1::AnswerTable unused;
  google::protobuf::RepeatedField<uint32_t> rows;
  ReplyTable table(unused);
  table.Resolve(locator, given, rows);
  table.WriteCounts(counts);
}

absl::Status FindNamedSymbols(const Locator& locator, const v1::FindSymbolsRequest& request,
                              v1::FindSymbolsResponse& response) {
  const Image& image = locator.binary().program().image;
  size_t found = 0;
  for (const std::string& name : request.names()) {
    auto& addresses = *response.add_symbols()->mutable_addresses();
    for (const uint32_t position : image.SymbolsNamed(name)) {
      const Symbol& symbol = image.symbols[position];
      const std::optional<uint64_t> address = locator.Express(symbol.address);
      if (address && symbol.kind != SymbolKind::kImport) addresses.Add(*address);
    }
    std::sort(addresses.begin(), addresses.end());
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    RETURN_IF_ERROR(CheckCount(found += addresses.size(), kMaxBatchAddresses, "matching symbols"));
  }
  return absl::OkStatus();
}

}  // namespace typesight
