#include "client/cli/profiles/function_names.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/session/terminal.h"
#include "core/base/bits.h"
#include "core/base/byte_stream.h"

namespace typesight {
namespace {

// Empty if it cannot be read.
BuildId RunningKernelId() {
  absl::StatusOr<Input> input = Input::Open("/sys/kernel/notes");
  if (!input.ok()) return {};
  const std::string_view notes = input->Rest(1 << 20).value_or("");
  for (ByteReader reader(AsBytes(std::span(notes))); !reader.done();) {
    const auto note = reader.Fixed<Elf64_Nhdr>();
    const std::string_view owner = ByteReader(reader.Take(AlignUp(note.n_namesz, 4))).Text();
    const std::string_view value = AsText(reader.Take(AlignUp(note.n_descsz, 4)));
    if (note.n_type == NT_GNU_BUILD_ID && owner == ELF_NOTE_GNU) {
      return BuildId::FromBytes(value.substr(0, note.n_descsz));
    }
  }
  return {};
}

// Anyone can put a file in /tmp, so it counts only if it is root's, ours or the recording user's.
// Root reads anyone's, as it records anyone's processes.
bool HasTrustedOwner(const struct stat& file, const Recording& recording) {
  struct stat profile{};
  stat(recording.path.c_str(), &profile);
  return geteuid() == 0 || file.st_uid == 0 || file.st_uid == geteuid() ||
         file.st_uid == profile.st_uid;
}

// Whether the list was last written long before the process mapped any code.
bool IsLeftOver(const struct stat& file, const Module& module, const Recording& recording) {
  constexpr absl::Duration kTimeToFinishRecording = absl::Minutes(10);
  return recording.end && !module.is_older_than_recording &&
         absl::TimeFromTimespec(file.st_mtim) + kTimeToFinishRecording <
             *recording.end - absl::FromChrono(module.mapped_before_end);
}

// A list that is there but cannot be read is worth a warning.
template <typename Result>
Result ReadList(const std::filesystem::path& path,
                absl::FunctionRef<absl::StatusOr<Result>(Input&)> read) {
  absl::StatusOr<Input> input = Input::Open(path);
  absl::StatusOr<Result> result = input.ok() ? read(*input) : input.status();
  if (result.ok()) return *std::move(result);
  Warn(fmt::format("{}: {}", path.native(), std::string(result.status().message())));
  return {};
}

}  // namespace

void FunctionNames::FillIn(const Module& module, std::span<const SiteCost> sites,
                           std::span<Use> uses) {
  if (module.is_file() ? !module.is_kernel() : module.pid == 0) return;
  std::vector<uint64_t> addresses;
  std::vector<Use*> nameless;
  for (size_t n = 0; n < sites.size(); ++n) {
    if (!uses[n].function.empty()) continue;
    addresses.push_back(sites[n].site.address);
    nameless.push_back(&uses[n]);
  }
  if (addresses.empty() || !module.doubt.empty()) return;
  const std::vector<NamedPlace>& places = storage_.emplace_back(
      module.is_kernel() ? FromKallsyms(module, addresses) : FromPerfMap(module, addresses));
  for (size_t n = 0; n < places.size(); ++n) {
    nameless[n]->function = places[n].function;
    if (!places[n].function.empty()) nameless[n]->function_offset = places[n].offset;
  }
}

std::vector<NamedPlace> FunctionNames::FromPerfMap(const Module& module,
                                                   std::span<const uint64_t> addresses) {
  const std::filesystem::path path = finder_.Locate(fmt::format("/tmp/perf-{}.map", module.pid));
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return {};
  if (!finder_.has_other_root() &&
      (recording_.IsFromHere() == false || !HasTrustedOwner(file, recording_) ||
       IsLeftOver(file, module, recording_))) {
    Warn(fmt::format("{} does not seem to be of this run.\n  try: --symfs /, if it is",
                     path.native()));
    return {};
  }
  return ReadList<std::vector<NamedPlace>>(
      path, [&](Input& input) { return FindInPerfMap(input, addresses); });
}

std::vector<NamedPlace> FunctionNames::FromKallsyms(const Module& module,
                                                    std::span<const uint64_t> addresses) {
  if (!kallsyms_) kallsyms_ = ReadKallsyms();
  std::vector<NamedPlace> places;
  for (const uint64_t address : addresses) places.push_back(kallsyms_->Find(module, address));
  return places;
}

// The copy that `perf record --kcore` made, the running kernel's own, or the one in perf's cache.
Kallsyms FunctionNames::ReadKallsyms() const {
  std::vector<std::filesystem::path> paths = {recording_.path / "kcore_dir/kallsyms"};
  const std::vector<Module>& modules = recording_.profile.modules;
  const auto kernel = std::ranges::find(modules, Module::Base::kSymbol, &Module::base);
  if (kernel != modules.end() && !kernel->id.empty()) {
    if (kernel->id.StandsFor(RunningKernelId())) paths.emplace_back("/proc/kallsyms");
    paths.push_back(SearchPlaces::OnThisMachine({}).perf_cache / kernel->path / kernel->id.Hex() /
                    "kallsyms");
  }
  for (const std::filesystem::path& path : paths) {
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
      return ReadList<Kallsyms>(path, Kallsyms::Read);
    }
  }
  return {};
}

}  // namespace typesight
