#include "client/cli/session/known_files.h"

#include "core/base/files.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

constexpr char kCodeEnding[] = ".code";
constexpr char kDwarfEnding[] = ".dwarf";

void PointAt(const fs::path& file, const fs::path& link) {
  std::error_code ignored;
  const fs::path target = fs::canonical(file, ignored);
  if (target.empty() || fs::read_symlink(link, ignored) == target) return;
  fs::create_directories(link.parent_path(), ignored);
  fs::remove(link, ignored);
  fs::create_symlink(target, link, ignored);
}

}  // namespace

fs::path KnownFiles::FolderOf(const BuildId& id) const { return folder_ / id.CutByPerf().Key(); }

fs::path KnownFiles::LinkFor(const BuildId& id, const char* ending) const {
  return FolderOf(id) / (id.Key() + ending);
}

void KnownFiles::Remember(const FoundFiles& found) const {
  PointAt(found.files.executable, LinkFor(found.id, kCodeEnding));
  if (found.has_dwarf) PointAt(found.files.debug, LinkFor(found.id, kDwarfEnding));
}

bool KnownFiles::HadDwarf(const BuildId& id) const {
  std::error_code ignored;
  return fs::is_symlink(LinkFor(id, kDwarfEnding), ignored);
}

std::vector<fs::path> KnownFiles::Of(const BuildId& id) const {
  std::vector<fs::path> files;
  for (const char* ending : {kCodeEnding, kDwarfEnding}) {
    std::error_code error;
    fs::path file = fs::canonical(LinkFor(id, ending), error);
    if (!error) files.push_back(std::move(file));
  }
  return files;
}

BuildId KnownFiles::Complete(const BuildId& id) const {
  const auto links = ListFolder(FolderOf(id));
  if (!links.ok()) return id;
  for (const fs::path& link : *links) {
    const std::optional<BuildId> whole = BuildId::FromHex(link.stem().native());
    if (whole && *whole != id && id.StandsFor(*whole)) return *whole;
  }
  return id;
}

}  // namespace typesight
