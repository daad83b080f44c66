#include "core/elf/binary.h"

#include <algorithm>
#include <array>

#include "core/base/status_macros.h"
#include "core/elf/file_identity.h"
#include "core/elf/image_reader.h"
#include "core/elf/inflate.h"
#include "core/elf/module_linker.h"
#include "core/elf/unit_headers.h"

namespace typesight {
namespace {

bool IsNeeded(std::string_view kind) {
  static constexpr std::array kNeeded = {"abbrev",   "addr",  "frame",      "info",   "line",
                                         "line_str", "loc",   "loclists",   "ranges", "rnglists",
                                         "str",      "types", "str_offsets"};
  return std::ranges::count(kNeeded, kind) != 0;
}

absl::StatusOr<ElfFile> OpenForDwarf(const std::filesystem::path& path, int threads) {
  ASSIGN_OR_RETURN(ElfFile file, ElfFile::Open(path));
  std::vector<ElfSection*> needed;
  for (ElfSection& section : file.sections()) {
    const std::string_view kind = DebugKindOf(section.name);
    if (IsNeeded(kind) && !section.contents.empty()) {
      needed.push_back(&section);
    } else if (!kind.empty() || section.name.starts_with(".gnu.debuglto_") ||
               section.name == ".gnu_debugaltlink" || section.name == ".gdb_index") {
      file.Hide(section);
    }
  }
  RETURN_IF_ERROR(InflateSections(file, needed, threads));
  RETURN_IF_ERROR(LinkModule(file));
  // libelf sets a section up on first use, without a lock.
  for (const ElfSection* section : needed) elf_getdata(section->handle, nullptr);
  return file;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Binary>> Binary::Open(const BinaryFiles& files, int threads) {
  const std::filesystem::path& debug = files.debug.empty() ? files.executable : files.debug;
  if (debug.empty()) return absl::InvalidArgumentError("there is no file to read");
  auto binary = std::make_unique<Binary>();
  binary->files_ = files;
  ASSIGN_OR_RETURN(binary->debug_, OpenForDwarf(debug, threads));
  const std::span sections = binary->debug_.sections();
  const auto kind_of = [](const ElfSection& section) { return DebugKindOf(section.name); };
  if (const auto info = std::ranges::find(sections, "info", kind_of); info != sections.end()) {
    ASSIGN_OR_RETURN(
        binary->damaged_units_,
        BridgeDamagedUnits(binary->debug_, *info, DebugSection(binary->debug_, "abbrev")));
  }
  if (!files.executable.empty() && files.executable != debug) {
    ASSIGN_OR_RETURN(binary->executable_, ElfFile::Open(files.executable));
    RETURN_IF_ERROR(LinkModule(*binary->executable_));
  }
  if (!files.symbols.empty()) {
    ASSIGN_OR_RETURN(binary->symbols_, ElfFile::Open(files.symbols));
  }
  if (!files.alt.empty()) {
    ASSIGN_OR_RETURN(binary->alt_, OpenForDwarf(files.alt, threads));
  } else if (binary->debug_.Section(".gnu_debugaltlink") != nullptr ||
             binary->debug_.Section(".debug_sup") != nullptr) {
    ASSIGN_OR_RETURN(const FileIdentity identity, Identify(debug));
    binary->missing_alt_ = identity.alt_id;
  }
  if (!files.dwp.empty()) {
    if (absl::StatusOr<ElfFile> package = ElfFile::Open(files.dwp); package.ok()) {
      RETURN_IF_ERROR(CheckInflatedSize(*std::move(package)));
    }
    ASSIGN_OR_RETURN(binary->package_link_, PackageLink::Make(files.dwp, binary->debug_));
  }
  return binary;
}

Image Binary::ReadImage() const { return ImageOf(main_file(), symbols_ ? *symbols_ : debug_); }

Elf* Binary::debug_elf() const {
  return DebugSection(debug_, "info").empty() ? nullptr : debug_.elf();
}

std::string_view DebugKindOf(std::string_view name) {
  for (const std::string_view prefix : {".debug_", ".zdebug_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return {};
}

Bytes DebugSection(const ElfFile& file, std::string_view kind) {
  const auto section = std::ranges::find(
      file.sections(), kind, [](const ElfSection& some) { return DebugKindOf(some.name); });
  return section != file.sections().end() ? section->contents : Bytes();
}

}  // namespace typesight
