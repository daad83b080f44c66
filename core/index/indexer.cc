#include "core/index/indexer.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <future>

#include "core/base/hash.h"
#include "core/base/status_macros.h"
#include "core/dwarf/dwarf_reader.h"
#include "core/dwarf/frames.h"
#include "core/index/contents.h"
#include "core/index/index_file.h"
#include "core/index/passes.h"

namespace typesight {
namespace {

void Report(const IndexOptions& options, std::string_view phase, double done) {
  if (options.progress) options.progress(phase, done);
}

absl::Status ReadProgram(const BinaryFiles& files, const IndexOptions& options, Program& program) {
  Report(options, "reading", 0);
  ASSIGN_OR_RETURN(const std::unique_ptr<Binary> binary, Binary::Open(files, options.threads));
  program.image = binary->ReadImage();
  ReadFrames(*binary, program.image);
  ReadDwarf(
      *binary, options.threads, [&](double done) { Report(options, "reading", done); }, program);
  return absl::OkStatus();
}

template <typename Record>
void Store(const Table<Record>& table, IndexFileWriter& writer) {
  writer.Append(AsBytes<Record>(table));
}

template <typename Record>
void Store(const ColdTable<Record>& table, IndexFileWriter& writer) {
  writer.Append(CompressedBytes::Compress(AsBytes(table.Whole())));
}

}  // namespace

absl::Status BuildIndex(const BinaryFiles& files, const std::filesystem::path& output,
                        const IndexOptions& options) {
  IndexContents contents;
  RETURN_IF_ERROR(ReadProgram(files, options, contents.program));
  size_t table_count = 0;
  IndexContents::ForEachTable(contents, [&](const auto&) { ++table_count; });
  IndexFileWriter writer(output, kIndexVersion, table_count);
  const auto store = [&](const auto& table) { Store(table, writer); };

  // Most of the file is ready, and is written while the analysis runs.
  std::future<void> stored =
      std::async(options.threads > 1 ? std::launch::async : std::launch::deferred,
                 [&] { IndexContents::ForEachProgramTable(contents, store); });
  AnalyzeProgram(
      options.threads, [&](double done) { Report(options, "analysing", done); }, contents);
  stored.get();
  IndexContents::ForEachAnalysisTable(contents, store);
  return writer.Commit();
}

// A file that is replaced or rewritten gets another inode or change time.
absl::StatusOr<std::string> IndexKey(const BinaryFiles& files) {
  uint64_t key = kIndexVersion;
  for (const std::filesystem::path& path : files.all()) {
    struct stat file{};
    if (!path.empty() && stat(path.c_str(), &file) != 0) {
      return absl::ErrnoToStatus(errno, path.string());
    }
    key = HashNumbers(key, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return fmt::format("{:016x}", key);
}

}  // namespace typesight
