#include "core/index/indexer.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <optional>
#include <vector>

#include "core/base/hash.h"
#include "core/base/parallel.h"
#include "core/base/status_macros.h"
#include "core/dwarf/dwarf_reader.h"
#include "core/dwarf/frames.h"
#include "core/flow/analyzer.h"
#include "core/flow/summaries.h"
#include "core/index/answer_table_builder.h"
#include "core/index/contents.h"
#include "core/index/index_file.h"

namespace typesight {
namespace {

constexpr uint64_t kCodeBytesPerTask = 64 << 10;

void Report(const IndexOptions& options, std::string_view phase, double done) {
  if (options.progress) options.progress(phase, done);
}

absl::Status ReadProgram(const BinaryFiles& files, const IndexOptions& options, Program& program) {
  Report(options, "reading", 0);
  ASSIGN_OR_RETURN(const std::unique_ptr<Binary> binary, Binary::Open(files, options.threads));
  ASSIGN_OR_RETURN(program.image, binary->ReadImage());
  RETURN_IF_ERROR(ReadFrames(*binary, program.image));
  ReadDwarf(
      *binary, options.threads, [&](double done) { Report(options, "reading", done); }, program);
  return absl::OkStatus();
}

// The functions that have code, in runs of about equal size.
std::vector<std::vector<FunctionId>> CutIntoTasks(const DebugInfo& debug) {
  std::vector<std::vector<FunctionId>> tasks;
  uint64_t bytes = kCodeBytesPerTask;
  for (const CodeRange& range : debug.code_ranges) {
    if (bytes >= kCodeBytesPerTask) {
      tasks.emplace_back();
      bytes = 0;
    }
    bytes += range.size;
    if (range.begin == debug[range.function].entry) tasks.back().push_back(range.function);
  }
  return tasks;
}

void Analyze(const IndexOptions& options, IndexContents& contents) {
  const Program& program = contents.program;
  AnswerTableBuilder builder(program.image);
  if (const Abi* abi = AbiOf(program.image.traits().cpu)) {
    contents.facts.summaries = Table(Summarize(program, *abi, options.threads));
    const std::vector<std::vector<FunctionId>> tasks = CutIntoTasks(program.debug);
    std::vector<std::optional<Analyzer>> analyzers(options.threads);
    OrderedParallelFor(
        tasks.size(), options.threads,
        [&](size_t task, int worker) {
          if (!analyzers[worker]) analyzers[worker].emplace(program, contents.facts, *abi);
          AnswerBatch batch;
          for (const FunctionId id : tasks[task])
            batch.Add(program, analyzers[worker]->Analyze(program.debug[id]));
          return batch;
        },
        [&](size_t task, const AnswerBatch& batch) {
          builder.Absorb(batch);
          Report(options, "analysing",
                 static_cast<double>(task + 1) / static_cast<double>(tasks.size()));
        });
  }
  contents.answers = std::move(builder).Finish();
}

}  // namespace

absl::Status BuildIndex(const BinaryFiles& files, const std::filesystem::path& output,
                        const IndexOptions& options) {
  IndexContents contents;
  RETURN_IF_ERROR(ReadProgram(files, options, contents.program));
  Analyze(options, contents);
  std::vector<Bytes> tables;
  IndexContents::ForEachTable(contents, [&](const auto& table) {
    tables.emplace_back(reinterpret_cast<const uint8_t*>(table.data()), table.size_bytes());
  });
  return WriteIndexFile(output, kIndexVersion, tables);
}

// A file that is replaced or rewritten gets another inode or change time.
absl::StatusOr<std::string> IndexKey(const BinaryFiles& files) {
  uint64_t key = kIndexVersion;
  for (const std::filesystem::path* path :
       {&files.executable, &files.debug, &files.alt, &files.dwp}) {
    struct stat file{};
    if (!path->empty() && stat(path->c_str(), &file) != 0)
      return absl::ErrnoToStatus(errno, path->string());
    key = HashNumbers(key, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return fmt::format("{:016x}", key);
}

}  // namespace typesight
