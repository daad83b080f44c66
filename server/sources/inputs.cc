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

bool IsBetterDebugFile(const SourceFile& file, const std::optional<SourceFile>& chosen) {
  const int ours = file.traits.dwarf_sections;
  const int theirs = chosen ? chosen->traits.dwarf_sections : 0;
  if (ours != 0 && theirs != 0 && ours != theirs) {
    // Thinner DWARF is stored after fuller only to take the place of a file that is at fault.
    return ours > theirs && file.source != FileSource::kUpload;
  }
  constexpr Contents kMask = kHasDwarf | kHasSymbols;
  return (file.traits.contents & kMask) > Has(chosen, kMask);
}

std::filesystem::path PathIn(const std::optional<SourceFile>& file) {
  return file ? file->path : std::filesystem::path();
}

}  // namespace

bool Inputs::Offer(const SourceFile& file) {
  const Contents before = contents();
  const auto offer_code = [&](const SourceFile& some) {
    const Contents lacking = ~contents() & some.traits.contents;
    if ((some.traits.contents & kHasCode) != 0 && (lacking & (kHasCode | kHasSymbols)) != 0)
      executable = some;
  };
  if (IsBetterDebugFile(file, debug)) {
    const std::optional<SourceFile> displaced = std::exchange(debug, file);
    if (displaced) offer_code(*displaced);  // The best DWARF may come without symbols.
  }
  offer_code(file);
  if ((~contents() & file.traits.contents & kHasDwp) != 0) dwp = file;
  return !Includes(before, contents());
}

Contents Inputs::contents() const {
  const bool has_alt = Has(debug, kHasDwarf) != 0 && (alt || debug->traits.alt_id.empty());
  return Has(executable, kHasCode | kHasSymbols) | Has(debug, kHasDwarf | kHasSymbols) |
         Has(dwp, kHasDwp) | (has_alt ? kHasAlt : 0);
}

Contents Inputs::missing() const {
  Contents needed = kHasCode | kHasDwarf;
  if (Has(debug, kHasDwarf) != 0) needed |= kHasAlt | (debug->traits.is_split ? kHasDwp : 0);
  return needed & ~contents();
}

std::vector<const SourceFile*> Inputs::files() const {
  std::vector<const SourceFile*> files;
  for (const std::optional<SourceFile>* file : {&executable, &debug, &alt, &dwp}) {
    const auto is_same = [&](const SourceFile* other) {
      return other->key == (*file)->key && other->path == (*file)->path;
    };
    if (*file && std::ranges::none_of(files, is_same)) files.push_back(&**file);
  }
  return files;
}

BinaryFiles Inputs::paths() const {
  return {PathIn(executable), PathIn(debug), PathIn(alt), PathIn(dwp)};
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
  const BinaryFiles local = {local_path(executable), local_path(debug), local_path(alt),
                             local_path(dwp)};
  ASSIGN_OR_RETURN(const std::string key, IndexKey(local));
  return IndexName{
      .contents = contents(), .inputs = HashNumbers(hash, HashText(key)), .uploads = uploads};
}

}  // namespace typesight
