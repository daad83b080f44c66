#pragma once

#include "absl/status/status.h"
#include "server/daemon/worker/worker.h"
#include "server/sources/sources.h"

namespace typesight {

// Adds to one binary's inputs what debuginfod has and they lack.
class DebuginfodSearch {
 public:
  DebuginfodSearch(const DebuginfodOptions& options, const Worker& worker, Sources& sources,
                   const BuildId& id, Inputs& inputs)
      : options_(options), worker_(worker), sources_(sources), id_(id), inputs_(inputs) {}

  // `indexed` is what an index has already. Returns the worst that happened.
  absl::Status Run(Contents indexed) &&;

 private:
  void SearchAmong(Contents pieces);
  absl::Status SearchFor(Contents piece);

  const DebuginfodOptions& options_;
  const Worker& worker_;
  Sources& sources_;
  const BuildId& id_;
  Inputs& inputs_;
  absl::Status worst_;
};

}  // namespace typesight
