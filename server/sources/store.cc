#include "server/sources/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/byte_stream.h"
#include "core/base/hash.h"
#include "core/base/mapping.h"
#include "core/base/status_macros.h"
#include "proto/checksum.h"
#include "server/sources/store_layout.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// What follows is a stored format: every later release must read it.
constexpr std::string_view kSplitWord = "split";
constexpr std::string_view kSectionsWord = "sections";  // Before their number.
constexpr std::array<std::pair<Contents, std::string_view>, 5> kContentWords = {{
    {kHasCode, "code"},
    {kHasSymbols, "symbols"},
    {kHasDwarf, "dwarf"},
    {kHasAlt, "alt"},
    {kHasDwp, "dwp"},
}};

// SEQUENCE-WORD.WORD-SHA256, and -ALT-ID if it needs an alt file.
std::string UploadName(uint32_t sequence, const FileTraits& traits, const std::string& sha256) {
  std::vector<std::string> words;
  for (const auto& [bit, word] : kContentWords) {
    if ((traits.contents & bit) != 0) words.emplace_back(word);
  }
  if (traits.is_split) words.emplace_back(kSplitWord);
  if (traits.dwarf_sections != 0) {
    words.push_back(fmt::format("{}{}", kSectionsWord, traits.dwarf_sections));
  }
  return fmt::format("{:06}-{}-{}{}{}", sequence, fmt::join(words, "."),
                     absl::BytesToHexString(sha256), traits.alt_id.empty() ? "" : "-",
                     traits.alt_id.Hex());
}

std::optional<Store::Upload> ParseUpload(const ObjectStore::Object& object) {
  const std::vector<std::string> parts = absl::StrSplit(NameInKey(object.key), '-');
  Store::Upload upload = {
      .file = {.source = FileSource::kUpload, .size = object.size, .key = object.key}};
  if (parts.size() < 3 || !absl::SimpleAtoi(parts[0], &upload.sequence)) return std::nullopt;
  const std::optional<BuildId> digest = BuildId::FromHex(parts[2]);
  if (!digest) return std::nullopt;
  upload.sha256 = digest->bytes();

  FileTraits& traits = upload.file.traits;
  const std::vector<std::string> words = absl::StrSplit(parts[1], '.');
  for (const auto& [bit, word] : kContentWords) {
    if (std::ranges::count(words, word) != 0) traits.contents |= bit;
  }
  traits.is_split = std::ranges::count(words, kSplitWord) != 0;
  for (const std::string& word : words) {
    if (!word.starts_with(kSectionsWord)) continue;
    std::from_chars(word.data() + kSectionsWord.size(), word.data() + word.size(),
                    traits.dwarf_sections);
  }
  if (parts.size() > 3) traits.alt_id = BuildId::FromHex(parts[3]).value_or(BuildId());
  return upload;
}

// Keys come in rising order.
void AddIfUpload(const ObjectStore::Object& object, Store::Uploads& uploads) {
  if (auto upload = ParseUpload(object)) uploads.insert(uploads.begin(), *std::move(upload));
}

}  // namespace

absl::StatusOr<Store::Uploads> Store::UploadsOf(const BuildId& id) {
  ASSIGN_OR_RETURN(const auto objects, objects_->List(FolderOf(kBinariesFolder, id)));
  Uploads uploads;
  for (const ObjectStore::Object& object : objects) AddIfUpload(object, uploads);
  if (!uploads.empty()) roster_.Add(id);
  return uploads;
}

absl::StatusOr<absl::btree_map<BuildId, Store::Uploads>> Store::List(const BuildId& after,
                                                                     size_t limit) {
  absl::btree_map<BuildId, Uploads> binaries;
  const auto add = [&](const ObjectStore::Object& object) {
    const std::optional<BuildId> id = OwnerOfKey(object.key);
    if (!id || *id <= after) return true;
    if (binaries.size() == limit && !binaries.contains(*id)) return false;
    AddIfUpload(object, binaries[*id]);
    return true;
  };
  RETURN_IF_ERROR(
      objects_->Walk(std::string(kBinariesFolder), KeyAfter(kBinariesFolder, after), add, {}));
  return binaries;
}

absl::Status Store::Add(const BuildId& id, const SourceFile& staged, const std::string& sha256,
                        const Uploads& earlier) {
  const uint32_t sequence = earlier.empty() ? 1 : earlier.front().sequence + 1;
  RETURN_IF_ERROR(objects_->Put(
      FolderOf(kBinariesFolder, id) + UploadName(sequence, staged.traits, sha256), staged.path));
  roster_.Add(id, staged.size);
  for (const Upload& upload : earlier) {
    if (upload.sha256 == sha256) objects_->Remove(upload.file.key).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status Store::Fetch(SourceFile& file, const fs::path& scratch, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(file.path, objects_->Get(file.key, scratch, stop));
  const absl::StatusOr<Mapping> mapping = Mapping::OfFile(file.path);
  if (!mapping.ok()) return absl::UnavailableError(mapping.status().message());
  if (Sha256::Of(AsText(mapping->bytes())) == ParseUpload({file.key})->sha256) {
    return absl::OkStatus();
  }
  return absl::DataLossError(fmt::format("{} is damaged in the store: upload it again", file.key));
}

absl::StatusOr<bool> Store::Delete(const BuildId& id) {
  bool found = false;
  for (const std::string_view parent : {kBinariesFolder, kIndexesFolder}) {
    ASSIGN_OR_RETURN(const bool had_any, objects_->RemoveAll(FolderOf(parent, id)));
    found |= had_any;
  }
  RETURN_IF_ERROR(usage_.Forget(id));
  // Last, because this lets another replica's upload in.
  RETURN_IF_ERROR(objects_->RemoveAll(FolderOf(kLocksFolder, id)).status());
  return found;
}

absl::StatusOr<std::vector<IndexName>> Store::IndexesOf(const BuildId& id) {
  std::vector<IndexName> names;
  ASSIGN_OR_RETURN(const auto objects, objects_->List(FolderOf(kIndexesFolder, id)));
  for (const ObjectStore::Object& object : objects) {
    if (auto name = IndexName::Parse(NameInKey(object.key))) {
      names.push_back(*name);
    }
  }
  std::ranges::sort(names, std::greater());
  return names;
}

absl::StatusOr<fs::path> Store::FetchIndex(const BuildId& id, const IndexName& name,
                                           const fs::path& scratch, const std::stop_token& stop) {
  return objects_->Get(FolderOf(kIndexesFolder, id) + name.ToString(), scratch, stop);
}

absl::Status Store::ShareIndex(const BuildId& id, const IndexName& name, const fs::path& file) {
  roster_.Add(id);
  return objects_->Put(FolderOf(kIndexesFolder, id) + name.ToString(), file);
}

bool IsAltFile(const Store::Uploads& uploads) {
  return !uploads.empty() && uploads.front().file.traits.contents == kHasAlt;
}

FileTraits WithoutDwarf(const FileTraits& traits) {
  return {.contents = traits.contents & ~kHasDwarf};
}

Inputs InputsFrom(const Store::Uploads& uploads) {
  Inputs inputs;
  for (const Store::Upload& upload : uploads) {
    // Thinner DWARF is stored after fuller only to take the place of a file that is at fault.
    SourceFile file = upload.file;
    if ((inputs.contents() & kHasDwarf) != 0) file.traits = WithoutDwarf(file.traits);
    inputs.Offer(file);
    inputs.uploads = HashNumbers(inputs.uploads, HashText(upload.file.key));
  }
  return inputs;
}

}  // namespace typesight
