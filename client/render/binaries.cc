#include "client/render/binaries.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "absl/strings/escaping.h"
#include "client/render/table.h"

namespace typesight {
namespace {

std::string SizeText(uint64_t bytes) {
  if (bytes == 0) return "-";
  if (bytes < (1 << 20)) return fmt::format("{} KiB", (bytes + 1023) / 1024);
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

std::string TimeText(int64_t seconds) {
  return seconds == 0 ? "" : fmt::format("{:%FT%TZ}", fmt::gmtime(seconds));
}

std::string ListText(const auto& words) {
  return words.empty() ? "-" : fmt::format("{}", fmt::join(words, ", "));
}

// A folder's file goes by its name, and an upload by what it holds.
std::string FileText(const v1::BinaryInfo::File& file) {
  if (file.source() != "upload") return file.name();
  return file.pieces().empty()
             ? "uploaded symbols"
             : fmt::format("uploaded {}", fmt::join(PieceWords(file.pieces()), "+"));
}

}  // namespace

std::string BinariesText(std::span<const v1::BinaryInfo> binaries, const Painter& paint) {
  if (binaries.empty()) return "The daemon holds no binaries.\n";
  TextTable table("llrrlll");
  table.AddHeading({"build-id", "state", "size", "index", "last use", "missing", "files"});
  for (const v1::BinaryInfo& binary : binaries) {
    uint64_t size = 0;
    std::vector<std::string> files;
    for (const v1::BinaryInfo::File& file : binary.files()) {
      size += file.size();
      files.push_back(FileText(file));
    }
    const std::string& problem = binary.status().message();
    table.Add({absl::BytesToHexString(binary.build_id()),
               {std::string(Word(binary.status().state())),
                problem.empty() ? Style::kPlain : Style::kProblem},
               SizeText(size),
               SizeText(binary.index_size()),
               binary.last_use() == 0 ? "-" : TimeText(binary.last_use()),
               ListText(PieceWords(binary.missing())),
               ListText(files)});
    if (!problem.empty()) table.Add({"", {problem, Style::kProblem}});
  }
  return table.Render(paint);
}

JsonObject BinaryJson(const v1::BinaryInfo& binary) {
  std::vector<JsonObject> files;
  for (const v1::BinaryInfo::File& file : binary.files()) {
    files.emplace_back()
        .Add("name", file.name())
        .Add("source", file.source())
        .Add("pieces", PieceWords(file.pieces()))
        .Add("size", file.size());
  }
  return JsonObject()
      .Add("build_id", absl::BytesToHexString(binary.build_id()))
      .Add("state", Word(binary.status().state()))
      .AddUnlessEmpty("message", binary.status().message())
      .Add("files", files)
      .Add("missing", PieceWords(binary.missing()))
      .Add("index_size", binary.index_size())
      .AddUnlessEmpty("last_use", TimeText(binary.last_use()))
      .AddUnlessEmpty("last_upload", TimeText(binary.last_upload()));
}

}  // namespace typesight
