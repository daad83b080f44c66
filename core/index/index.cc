#include "core/index/index.h"

#include <fmt/format.h>

#include "core/base/status_macros.h"
#include "core/flow/analyzer.h"

namespace typesight {
namespace {

// Each of these returns the memory that the table takes once all of it has been read.
template <typename Record>
absl::StatusOr<size_t> Attach(Bytes stored, Table<Record>& table) {
  table = Table<Record>::Borrow(stored);
  return stored.size();
}

template <typename Record>
absl::StatusOr<size_t> Attach(Bytes stored, ColdTable<Record>& table) {
  ASSIGN_OR_RETURN(auto compressed, CompressedBytes::Open(stored));
  table = ColdTable<Record>(std::move(compressed));
  return table.size() * sizeof(Record);
}

// What queries rely on, and no check of a position would find.
bool IsWellFormed(const IndexContents& contents) {
  const Image& image = contents.program.image;
  const size_t granules = contents.answers.granules.size();
  const auto fits = [&](const CodeRegion& region) {
    return region.first_granule < granules &&
           region.range.size() <= 64 * (granules - region.first_granule);
  };
  return std::ranges::all_of(contents.answers.regions, fits) && image.traits_row.size() == 1 &&
         contents.answers.capped_accesses.size() == 1 && image.traits().cpu <= Cpu::kPpc64le &&
         image.names.is_terminated() && contents.program.source.names.is_terminated() &&
         contents.answers.strings.is_terminated();
}

}  // namespace

absl::StatusOr<std::unique_ptr<const Index>> Index::Open(const std::filesystem::path& path) {
  auto index = std::make_unique<Index>();
  ASSIGN_OR_RETURN(index->file_, IndexFile::Open(path, kIndexVersion));
  size_t position = 0;
  absl::Status status;
  IndexContents::ForEachTable(index->contents_, [&](auto& table) {
    if (position++ >= index->file_.table_count()) return;
    const absl::StatusOr<size_t> size = Attach(index->file_.table(position - 1), table);
    status.Update(size.status());
    index->memory_size_ += size.value_or(0);
  });
  if (position != index->file_.table_count()) {
    return absl::DataLossError(
        fmt::format("the index {} has other tables than this version writes", path.string()));
  }
  RETURN_IF_ERROR(status);
  if (!IsWellFormed(index->contents_)) return absl::DataLossError(path.string() + " is damaged");
  return index;
}

void Index::Resolve(std::span<const Address> addresses, std::span<AnswerId> answers) const {
  contents_.answers.FindSampled(addresses, answers);
  for (size_t i = 0; i < addresses.size(); ++i) {
    if (answers[i] != BareAnswer(Outcome::kNotInstruction)) continue;
    answers[i] = BareAnswer(WhyNoInstructionAt(addresses[i]));
  }
}

Outcome Index::WhyNoInstructionAt(Address address) const {
  const Image& image = program().image;
  if (image.traits().cpu == Cpu::kUnsupported) return Outcome::kUnsupportedArchitecture;
  if (address - kThreadLocalBase < image.traits().tls_size) return Outcome::kNoCode;
  if (image.SectionAt(address) == nullptr) return Outcome::kNoSymbol;
  if (!image.IsCode(address) || !image.HasBytesAt(address)) return Outcome::kNoCode;
  if (program().debug.FunctionAt(address) != nullptr) return Outcome::kNotInstruction;
  return program().debug.units.empty() ? Outcome::kNoDebugInfo : Outcome::kNoSymbol;
}

Explanation Index::Explain(Address address) const {
  const Abi* abi = AbiOf(program().image.traits().cpu);
  const Function* function = program().debug.FunctionAt(address);
  if (abi == nullptr || function == nullptr) return {};
  return Analyzer(program(), contents_.facts, *abi).Explain(*function, address);
}

}  // namespace typesight
