#include "core/index/indexer.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <functional>
#include <vector>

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
  ASSIGN_OR_RETURN(program.image, binary->ReadImage());
  RETURN_IF_ERROR(ReadFrames(*binary, program.image));
  ReadDwarf(
      *binary, options.threads, [&](double done) { Report(options, "reading", done); }, program);
  return absl::OkStatus();
}

// Gathers the bytes that each table is stored as.
struct TableEncoder {
  template <typename Record>
  void operator()(const Table<Record>& table) {
    tables.push_back(AsBytes<Record>(table));
  }

  template <typename Record>
  void operator()(const ColdTable<Record>& table) {
    compressed.push_back(CompressedBytes::Compress(AsBytes(table.Whole()), threads));
    tables.emplace_back(compressed.back());
  }

  int threads = 1;
  std::vector<Bytes> tables;
  std::vector<std::vector<uint8_t>> compressed;
};

}  // namespace

absl::Status BuildIndex(const BinaryFiles& files, const std::filesystem::path& output,
                        const IndexOptions& options) {
  IndexContents contents;
  RETURN_IF_ERROR(ReadProgram(files, options, contents.program));
  AnalyzeProgram(
      options.threads, [&](double done) { Report(options, "analysing", done); }, contents);
  TableEncoder encoder{options.threads};
  IndexContents::ForEachTable(contents, std::ref(encoder));
  return WriteIndexFile(output, kIndexVersion, encoder.tables);
}

// A file that is replaced or rewritten gets another inode or change time.
absl::StatusOr<std::string> IndexKey(const BinaryFiles& files) {
  uint64_t key = kIndexVersion;
  for (const std::filesystem::path* path :
       {&files.executable, &files.debug, &files.alt, &files.dwp}) {
    struct stat file{};
    if (!path->empty() && stat(path->c_str(), &file) != 0) {
      return absl::ErrnoToStatus(errno, path->string());
    }
    key = HashNumbers(key, file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
  }
  return fmt::format("{:016x}", key);
}

}  // namespace typesight
