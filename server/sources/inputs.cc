#include "server/sources/inputs.h"

#include <algorithm>
#include <utility>

#include "core/base/hash.h"
#include "core/base/status_macros.h"
#include "core/index/indexer.h"

namespace typesight {
namespace {

Contents Has(const std::optional<SourceFile>& file, Contents mask) {
  return file ? file->traits.contents & mask : 0;
}

std::filesystem::path PathIn(const std::optional<SourceFile>& file) {
  return file ? file->path : std::filesystem::path();
}

}  // namespace

bool Inputs::Offer(const SourceFile& file) {
  const Contents before = contents();
  offered.push_back(file);
  const FileChoice choice = ChooseFiles(TraitsOffered());
  const auto chosen = [&](std::optional<size_t> position) {
    return position ? std::optional(offered[*position]) : std::nullopt;
  };
  executable = chosen(choice.executable);
  debug = chosen(choice.debug);
  symbols = chosen(choice.symbols);
  dwp = chosen(choice.dwp);
  return !Includes(before, contents());
}

std::vector<FileTraits> Inputs::TraitsOffered() const {
  std::vector<FileTraits> traits(offered.size());
  std::ranges::transform(offered, traits.begin(), &SourceFile::traits);
  return traits;
}

Contents Inputs::contents() const {
  const bool has_alt = Has(debug, kHasDwarf) != 0 && (alt || debug->traits.alt_id.empty());
  return Has(executable, kHasCode | kHasSymbols) | Has(debug, kHasDwarf | kHasSymbols) |
         Has(symbols, kHasSymbols) | Has(dwp, kHasDwp) | (has_alt ? kHasAlt : 0);
}

Contents Inputs::missing() const {
  Contents needed = kHasCode | kHasDwarf;
  if (Has(debug, kHasDwarf) != 0) needed |= kHasAlt | (debug->traits.is_split ? kHasDwp : 0);
  return needed & ~contents();
}

std::vector<const SourceFile*> Inputs::files() const {
  std::vector<const SourceFile*> files;
  for (const std::optional<SourceFile>* file : {&executable, &debug, &symbols, &alt, &dwp}) {
    const auto is_same = [&](const SourceFile* other) {
      return other->key == (*file)->key && other->path == (*file)->path;
    };
    if (*file && std::ranges::none_of(files, is_same)) files.push_back(&**file);
  }
  return files;
}

BinaryFiles Inputs::paths() const {
  return {PathIn(executable), PathIn(debug), PathIn(symbols), PathIn(alt), PathIn(dwp)};
}

absl::StatusOr<IndexName> Inputs::Name() const {
  // Files from elsewhere are named without being fetched, and alike on every replica.
  uint64_t hash = 0;
  const auto local_path = [&](const std::optional<SourceFile>& file) -> std::filesystem::path {
    if (!file) return {};
    if (file->source == FileSource::kFolder) return file->path;
    hash = HashNumbers(hash, file->source, file->size, HashText(file->key));
    return {};
  };
  const BinaryFiles local = {local_path(executable), local_path(debug), local_path(symbols),
                             local_path(alt), local_path(dwp)};
  ASSIGN_OR_RETURN(const std::string key, IndexKey(local));
  return IndexName{
      .contents = contents(), .inputs = HashNumbers(hash, HashText(key)), .uploads = uploads};
}

}  // namespace typesight
