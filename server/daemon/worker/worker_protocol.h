// How the daemon talks to a child that reads binaries for it. It is always the same program at both
// ends, so nothing here is kept from one release to the next.
//
// The arguments are kWorkerFlag and then those of WorkerArgument. The child writes lines of
//   progress DONE PHASE
// and then one of
//   result STATUS-CODE TEXT
// in which TEXT, with C escapes, is an error's message or else the task's outcome.
#pragma once

#include <string_view>

namespace typesight {

inline constexpr std::string_view kWorkerFlag = "--worker";

// Positions in argv.
enum WorkerArgument {
  kWorkerTask = 2,
  kWorkerParent,  // The daemon's process id.
  kWorkerMemory,  // In bytes.
  kWorkerThreads,
  kWorkerTrusts,   // 1 if the files may name others to be read.
  kWorkerScratch,  // The only folder that it can write to.
  kWorkerFiles,    // From here on. A path may be empty.
};

inline constexpr std::string_view kIndexTask = "index";      // EXECUTABLE DEBUG ALT DWP
inline constexpr std::string_view kInspectTask = "inspect";  // FILE: CONTENTS KINDS SPLIT ID ALT-ID
inline constexpr std::string_view kCompareTask = "compare";  // FILE FILE: 1 if their code differs
inline constexpr std::string_view kMatchTask = "match";      // DWP DEBUG: 1 if they share a unit
inline constexpr std::string_view kRankTask = "rank";        // FILE RIVAL DEBUG: -1, 0 or 1

// These two are given a build-id and no file, and so run outside the sandbox. They give a path.
inline constexpr std::string_view kDownloadDebugTask = "download-debug";
inline constexpr std::string_view kDownloadExecutableTask = "download-executable";

inline constexpr std::string_view kWorkerIndexName = "index";  // In the scratch folder.

inline constexpr int kOutOfMemoryExit = 86;

}  // namespace typesight
