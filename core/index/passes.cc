#include "core/index/passes.h"

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/base/parallel.h"
#include "core/flow/analyzer.h"
#include "core/flow/observations.h"
#include "core/flow/summaries.h"
#include "core/index/answer_table_builder.h"
#include "core/index/owner_table_builder.h"

namespace typesight {
namespace {

// Each task finds the common answers anew, so more tasks mean more work.
constexpr uint64_t kMostTasks = 96;
constexpr uint64_t kMinTaskBytes = 64 << 10;
constexpr double kFirstPassShare = 0.7;

using Task = std::vector<FunctionId>;

// The functions that have code, in runs of about equal size.
std::vector<Task> CutIntoTasks(const DebugInfo& debug) {
  uint64_t total = 0;
  for (const CodeRange& range : debug.code_ranges) total += range.size;
  const uint64_t task_bytes = std::max(total / kMostTasks, kMinTaskBytes);
  std::vector<Task> tasks;
  uint64_t bytes = task_bytes;
  for (const CodeRange& range : debug.code_ranges) {
    if (bytes >= task_bytes) {
      tasks.emplace_back();
      bytes = 0;
    }
    bytes += range.size;
    if (range.begin == debug[range.function].entry) tasks.back().push_back(range.function);
  }
  return tasks;
}

class Passes {
 public:
  Passes(const Abi& abi, int threads, absl::FunctionRef<void(double)> progress,
         IndexContents& contents, AnswerTableBuilder& builder, CallGraph& graph)
      : abi_(abi),
        threads_(threads),
        progress_(progress),
        program_(contents.program),
        facts_(contents.facts),
        builder_(builder),
        graph_(graph),
        tasks_(CutIntoTasks(program_.debug)),
        analyzers_(threads) {}

  void Run() {
    facts_.summaries = ColdTable(Summarize(program_, abi_, threads_));
    RunPass(/*is_first=*/true);
    facts_.observations = ColdTable(MergeObservations(program_.types, std::move(observations_)));
    RunPass(/*is_first=*/false);

    // Explaining an answer asks the same lookups again, and no others.
    std::vector<Observation> needed;
    std::ranges::copy_if(
        facts_.observations.Whole(), std::back_inserter(needed),
        [&](const Observation& observation) { return lookups_.contains(observation.provenance); });
    facts_.observations = ColdTable(std::move(needed));
  }

 private:
  struct Result {
    AnswerBatch answers;
    CallGraph graph;
    std::vector<Observation> observations;
    std::vector<ProvenanceId> lookups;
    Task postponed;
  };

  void RunPass(bool is_first) {
    OrderedParallelFor(
        tasks_.size(), threads_,
        [&](size_t task, int worker) { return RunTask(tasks_[task], worker, is_first); },
        [&](size_t task, Result result) {
          builder_.Absorb(result.answers);
          graph_.Absorb(result.graph);
          observations_.insert(observations_.end(), result.observations.begin(),
                               result.observations.end());
          lookups_.insert(result.lookups.begin(), result.lookups.end());
          tasks_[task] = std::move(result.postponed);
          const double done = static_cast<double>(task + 1) / static_cast<double>(tasks_.size());
          progress_(is_first ? done * kFirstPassShare : 1 - (1 - done) * (1 - kFirstPassShare));
        });
  }

  Result RunTask(const Task& task, int worker, bool is_first) {
    std::optional<Analyzer>& analyzer = analyzers_[worker];
    if (!analyzer) analyzer.emplace(program_, facts_, abi_);
    Result result;
    for (const FunctionId id : task) {
      const FunctionFindings& findings =
          analyzer->Analyze(program_.debug[id], is_first ? &result.observations : nullptr);
      const std::span<const ProvenanceId> lookups = analyzer->lookups();
      if (is_first && !lookups.empty()) {
        result.postponed.push_back(id);
      } else {
        result.answers.Add(program_, findings);
        result.graph.Add(program_.debug, id, findings);
        result.lookups.insert(result.lookups.end(), lookups.begin(), lookups.end());
      }
    }
    return result;
  }

  const Abi& abi_;
  const int threads_;
  const absl::FunctionRef<void(double)> progress_;
  const Program& program_;
  Facts& facts_;
  AnswerTableBuilder& builder_;
  CallGraph& graph_;
  std::vector<Task> tasks_;
  std::vector<std::optional<Analyzer>> analyzers_;
  std::vector<Observation> observations_;
  absl::flat_hash_set<ProvenanceId> lookups_;
};

}  // namespace

void AnalyzeProgram(int threads, absl::FunctionRef<void(double done)> progress,
                    IndexContents& contents) {
  AnswerTableBuilder builder(contents.program.image);
  CallGraph graph;
  if (const Abi* abi = AbiOf(contents.program.image.traits().cpu)) {
    Passes(*abi, threads, progress, contents, builder, graph).Run();
  }
  contents.answers = builder.Finish();
  contents.owners =
      BuildOwnerTable(contents.program, graph, contents.answers, builder.predecessors());
}

}  // namespace typesight
