#include "server/daemon/fleet/debuginfod_search.h"

#include <fmt/format.h>

#include "core/base/status_macros.h"
#include "server/service/catalog/loader.h"

namespace typesight {

absl::Status DebuginfodSearch::Run(Contents indexed) && {
  // What an index already has is fetched again only if there is something to add to it.
  SearchAmong(~indexed);
  const bool lacks_only_alt = (kComplete & ~indexed) == kHasAlt;
  if (lacks_only_alt || !Includes(indexed, inputs_.contents())) {
    SearchAmong(indexed);
    if (lacks_only_alt) SearchAmong(kHasAlt);
  }
  return worst_;
}

void DebuginfodSearch::SearchAmong(Contents pieces) {
  for (const Contents piece : {kHasDwarf, kHasCode, kHasAlt}) {
    if ((inputs_.missing() & pieces & piece) == 0 || MayPass(worst_)) continue;
    const absl::Status status = SearchFor(piece);
    if (!status.ok() && (worst_.ok() || !absl::IsNotFound(status))) worst_ = status;
  }
}

absl::Status DebuginfodSearch::SearchFor(Contents piece) {
  const BuildId id = piece == kHasAlt ? inputs_.debug->traits.alt_id : id_;
  const DebuginfodFile kind =
      piece == kHasCode ? DebuginfodFile::kExecutable : DebuginfodFile::kDebug;
  ASSIGN_OR_RETURN(const std::filesystem::path path, worker_.Download(options_, id, kind));
  ASSIGN_OR_RETURN(const Worker::Inspection found, worker_.Inspect(path));
  std::error_code ignored;
  const SourceFile file = {.source = FileSource::kDebuginfod,
                           .traits = found.traits,
                           .size = std::filesystem::file_size(path, ignored),
                           .path = path};
  if (found.id != id) {
    return absl::FailedPreconditionError(
        fmt::format("debuginfod sent a file of another build ({})", found.id.Hex()));
  }
  if (piece == kHasAlt) {
    inputs_.alt = file;
  } else if (!inputs_.Offer(file)) {
    return absl::NotFoundError("debuginfod has nothing better");
  }
  return sources_.AddAlt(id_, inputs_);
}

}  // namespace typesight
