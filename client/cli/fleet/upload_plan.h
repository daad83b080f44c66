// Sorts the files and folders that a user named into builds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"

namespace typesight {

struct PlannedBuild {
  BuildId id;
  // Named one by one, and so offered even if there are better ones.
  std::vector<std::filesystem::path> named;
  // The best of all that was found for it.
  BinaryFiles files;
  BuildId alt_id;
};

struct UploadPlan {
  std::vector<PlannedBuild> builds;
  std::vector<absl::Status> problems;  // Each keeps one file or one build out of the plan.
};

// Folders are searched in depth, and what is not ELF in them is passed over. Each build is
// completed from `places`. A dwp goes with the debug file whose units it holds, or else with
// `dwp_owner`.
UploadPlan PlanUpload(const std::vector<std::string>& paths, SearchPlaces places,
                      const BuildId& dwp_owner);

}  // namespace typesight
