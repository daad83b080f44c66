#include "server/daemon/fleet/inventory.h"

#include <spdlog/spdlog.h>

#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

void DescribeFile(const SourceFile& file, v1::BinaryInfo::File& described) {
  const bool is_upload = file.source == FileSource::kUpload;
  AddPieces(file.traits.contents, *described.mutable_pieces());
  described.set_source(is_upload ? "upload" : "folder");
  described.set_name(
      Utf8Text((is_upload ? std::filesystem::path(file.key) : file.path).filename().string()));
  described.set_size(file.size);
}

}  // namespace

void AddPieces(Contents contents, google::protobuf::RepeatedField<int>& pieces) {
  if ((contents & kHasCode) != 0) pieces.Add(v1::PIECE_EXECUTABLE);
  if ((contents & kHasDwarf) != 0) pieces.Add(v1::PIECE_DEBUG);
  if ((contents & kHasAlt) != 0) pieces.Add(v1::PIECE_ALT);
  if ((contents & kHasDwp) != 0) pieces.Add(v1::PIECE_DWP);
}

int64_t SecondsAtStartOf(std::optional<absl::CivilDay> day) {
  return day ? absl::ToUnixSeconds(absl::FromCivil(*day, absl::UTCTimeZone())) : 0;
}

bool Inventory::HasBadFile(const BuildId& id) {
  const std::optional<Lookup> known = catalog_.Peek(id);
  return known && known->has_bad_file;
}

bool Inventory::HasServedSince(const BuildId& id, absl::Time time) {
  return std::ranges::any_of(cache_.FilesOf(id), [&](const IndexCache::File& index) {
    return absl::FromUnixNanos(index.last_use) > time;
  });
}

absl::Status Inventory::Describe(const BuildId& id, const Store::Uploads& uploads,
                                 const Usage& usage, v1::BinaryInfo& info) {
  info.set_build_id(id.bytes());
  ASSIGN_OR_RETURN(const Inputs inputs, sources_.Choose(id, uploads));
  for (const Store::Upload& upload : uploads) DescribeFile(upload.file, *info.add_files());
  for (const SourceFile* file : inputs.files()) {
    if (file->source != FileSource::kUpload || file->traits.contents == kHasAlt) {
      DescribeFile(*file, *info.add_files());
    }
  }

  std::vector<IndexCache::File> indexes = cache_.FilesOf(id);
  std::erase_if(indexes,
                [&](const auto& index) { return !index.name.HasOnlyUploads(inputs.uploads); });
  const Contents indexed = indexes.empty() ? 0 : indexes.front().name.contents;
  AddPieces(inputs.missing() & ~indexed, *info.mutable_missing());
  if (!indexes.empty()) {
    info.set_index_size(indexes.front().size);
    info.set_last_use(absl::ToUnixSeconds(absl::FromUnixNanos(indexes.front().last_use)));
  }
  if (usage.used) info.set_last_use(SecondsAtStartOf(usage.used));
  info.set_last_upload(SecondsAtStartOf(usage.uploaded));

  const std::optional<Lookup> known = catalog_.Peek(id);
  if (known && known->status.state() != v1::BINARY_STATE_MISSING) {
    *info.mutable_status() = known->status;
  } else {
    const bool is_ready = indexed != 0 && Includes(indexed, inputs.contents());
    info.mutable_status()->set_state(is_ready ? v1::BINARY_STATE_READY
                                              : v1::BINARY_STATE_UNINDEXED);
  }
  return absl::OkStatus();
}

absl::Status Inventory::ListBinaries(const Call& call, const v1::ListBinariesRequest& request,
                                     v1::ListBinariesResponse& response) {
  const BuildId after = BuildId::FromHex(request.page_token()).value_or(BuildId());
  if (after.empty() != request.page_token().empty() || after.bytes().size() > kMaxBuildIdBytes) {
    return absl::InvalidArgumentError("the page token is not one that a reply gave");
  }
  const size_t page_size = request.page_size() == 0
                               ? kMaxBuildIdsPerPage
                               : std::min<size_t>(request.page_size(), kMaxBuildIdsPerPage);
  sources_.Rescan();
  ASSIGN_OR_RETURN(auto binaries, sources_.store().List(after, page_size + 1));
  absl::btree_map<BuildId, Usage> usages;
  if (!binaries.empty()) {
    ASSIGN_OR_RETURN(usages, sources_.store().usage().List(after, binaries.rbegin()->first));
  }
  for (const std::vector<BuildId>& ids : {sources_.folders().Ids(), cache_.Ids()}) {
    for (const BuildId& id : ids) {
      if (id > after) binaries.try_emplace(id);
    }
  }

  size_t count = 0;
  for (const auto& [id, uploads] : binaries) {
    RETURN_IF_ERROR(call.Check());
    v1::BinaryInfo info;
    if (!IsAltFile(uploads)) RETURN_IF_ERROR(Describe(id, uploads, usages[id], info));
    if (!info.files().empty() || info.index_size() != 0) *response.add_binaries() = std::move(info);
    if (++count < page_size) continue;
    if (count < binaries.size()) response.set_next_page_token(id.Key());
    break;
  }
  return absl::OkStatus();
}

// Only uploads count, because a folder promises nothing and other replicas may not have it.
absl::Status Inventory::FindMissing(const Call& call, const v1::FindMissingRequest& request,
                                    v1::FindMissingResponse& response) {
  RETURN_IF_ERROR(CheckCount(request.build_ids_size(), kMaxBuildIdsPerPage, "build-ids"));
  for (const std::string& bytes : request.build_ids()) {
    RETURN_IF_ERROR(call.Check());
    ASSIGN_OR_RETURN(const BuildId id, RequireBuildId(bytes));
    ASSIGN_OR_RETURN(const Store::Uploads uploads, sources_.store().UploadsOf(id));
    Inputs inputs = InputsFrom(uploads);
    RETURN_IF_ERROR(sources_.AddAlt(id, inputs));
    if (inputs.alt && inputs.alt->source != FileSource::kUpload) inputs.alt.reset();
    // The caller will not upload what is here, and counts on it to stay.
    sources_.NoteUse(id, inputs);
    // Any of the files of a malformed binary may be the one at fault.
    const Contents missing = IsAltFile(uploads) ? 0
                             : HasBadFile(id)   ? inputs.missing() | kHasCode | kHasDwarf
                                                : inputs.missing();
    AddPieces(missing, *response.add_binaries()->mutable_pieces());
  }
  return absl::OkStatus();
}

absl::Status Inventory::Delete(const Call& /*call*/, const v1::DeleteRequest& request,
                               v1::DeleteResponse& response) {
  ASSIGN_OR_RETURN(const BuildId id, RequireBuildId(request.build_id()));
  const std::lock_guard lock(MutexFor(id));
  ASSIGN_OR_RETURN(const bool found, Remove(id));
  response.set_found(found);
  return absl::OkStatus();
}

absl::StatusOr<bool> Inventory::Remove(const BuildId& id) {
  const absl::StatusOr<bool> had_files = sources_.store().Delete(id);
  const bool had_index = cache_.RemoveIf(id, IsAnyIndex);
  sources_.NoteChange(id);
  RETURN_IF_ERROR(had_files.status());
  const bool found = *had_files || had_index;
  if (found) spdlog::info("{}: deleted", id.Hex());
  return found;
}

}  // namespace typesight
