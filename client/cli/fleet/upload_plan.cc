#include "client/cli/fleet/upload_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/dwarf/unit_ids.h"
#include "core/elf/file_choice.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

uintmax_t SizeOnDisk(const fs::path& file) {
  std::error_code ignored;
  return fs::file_size(file, ignored);
}

FileTraits TraitsOfPackage(const fs::path& dwp, const PlannedBuild& build) {
  if (build.files.debug.empty()) return {};
  return {.contents = kHasDwp,
          .packaged_units = CountPackagedUnits(dwp, build.files.debug).value_or(0)};
}

class UploadPlanner {
 public:
  UploadPlanner(SearchPlaces places, BuildId dwp_owner)
      : places_(std::move(places)), dwp_owner_(std::move(dwp_owner)) {
    places_.known_files = [this](const BuildId& id) {
      const auto found = seen_.find(id);
      return found != seen_.end() ? found->second.all : std::vector<fs::path>();
    };
  }

  void Add(const fs::path& path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) return AddFile(path, /*is_named=*/true);
    std::vector<fs::path> files;
    for (fs::recursive_directory_iterator next(path, error), end; next != end;
         next.increment(error)) {
      files.push_back(next->path());
    }
    if (error) Refuse(fmt::format("cannot read all of {}: {}", path.string(), error.message()));
    std::ranges::sort(files);
    for (const fs::path& file : files) AddFile(file, /*is_named=*/false);
  }

  UploadPlan Finish() && {
    for (auto& [id, files] : seen_) {
      // The first of equals wins, and a full file saves sending its stripped copy.
      std::ranges::stable_sort(files.all, std::greater(), SizeOnDisk);
      if (const absl::Status conflict = CheckSameCode(files.all); !conflict.ok()) {
        plan_.problems.push_back(conflict);
      } else if (!files.is_alt || !files.named.empty()) {
        AddBuild(id, files);
      }
    }
    for (const auto& [dwp, is_named] : packages_) AddPackage(dwp, is_named);
    return std::move(plan_);
  }

 private:
  struct Seen {
    std::vector<fs::path> all;
    std::vector<fs::path> named;
    bool is_alt = false;
  };

  void Refuse(const std::string& message) {
    plan_.problems.push_back(absl::InvalidArgumentError(message));
  }

  void AddFile(const fs::path& path, bool is_named) {
    const absl::StatusOr<FileIdentity> file = Identify(path);
    if (!file.ok()) {
      if (is_named || absl::IsPermissionDenied(file.status())) {
        plan_.problems.push_back(file.status());
      }
    } else if (file->is_dwp) {
      packages_.emplace_back(path, is_named);
    } else if (path.extension() == ".dwo") {
      if (is_named) {
        Refuse(path.string() + " is one split unit: name the program that it is part of");
      }
    } else if (is_named || file->has_build_id) {  // A folder's other files are mostly objects.
      Seen& files = seen_[file->id];
      files.all.push_back(path);
      if (is_named) files.named.push_back(path);
      files.is_alt = file->is_alt;
    }
  }

  void AddBuild(const BuildId& id, const Seen& files) {
    PlannedBuild& build = plan_.builds.emplace_back(PlannedBuild{.id = id, .named = files.named});
    if (files.is_alt) return;
    build.files = FindFiles(id, places_).files;
    // A package that merely lies beside the program may be left from an earlier build.
    if (!Holds(build.files.dwp, build)) build.files.dwp.clear();
    if (!build.files.alt.empty()) {
      build.alt_id = Identify(build.files.alt).value_or(FileIdentity()).id;
    }
  }

  static bool Holds(const fs::path& dwp, const PlannedBuild& build) {
    return TraitsOfPackage(dwp, build).packaged_units != 0;
  }

  void AddPackage(const fs::path& dwp, bool is_named) {
    if (std::ranges::any_of(plan_.builds,
                            [&](const auto& build) { return build.files.dwp == dwp; })) {
      return;
    }
    const auto owner =
        std::ranges::find_if(plan_.builds, [&](const auto& build) { return Holds(dwp, build); });
    if (owner != plan_.builds.end()) {
      const std::array rivals = {TraitsOfPackage(dwp, *owner),
                                 TraitsOfPackage(owner->files.dwp, *owner)};
      if (ChooseFiles(rivals).dwp == 0) owner->files.dwp = dwp;
    } else if (!dwp_owner_.empty()) {
      plan_.builds.push_back({.id = dwp_owner_, .files = {.dwp = dwp}});
    } else if (is_named) {
      Refuse(fmt::format("{} has no build-id of its own.\n  try: name its program too, or --owner",
                         dwp.string()));
    }
  }

  SearchPlaces places_;
  BuildId dwp_owner_;
  std::map<BuildId, Seen> seen_;
  std::vector<std::pair<fs::path, bool>> packages_;
  UploadPlan plan_;
};

}  // namespace

UploadPlan PlanUpload(const std::vector<std::string>& paths, SearchPlaces places,
                      const BuildId& dwp_owner) {
  UploadPlanner planner(std::move(places), dwp_owner);
  for (const std::string& path : paths) planner.Add(path);
  return std::move(planner).Finish();
}

}  // namespace typesight
