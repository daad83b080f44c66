#include "core/dwarf/dwarf_reader.h"

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/base/parallel.h"
#include "core/dwarf/unit_reader.h"
#include "core/program/debug_info_builder.h"

namespace typesight {
namespace {

// The units are cut into this many parts whatever the number of threads, which keeps the result
// the same. Each part reads the common headers' types again, so more parts mean more work.
constexpr uint64_t kParts = 16;
constexpr uint64_t kMinPartBytes = 256 << 10;

// libdw keeps every location expression that it has parsed until the Dwarf is closed.
constexpr uint64_t kBytesBetweenReopening = 4 << 20;

// One thread's handles: libdw is not thread-safe, though the Elf beneath it may be shared.
class DwarfSession {
 public:
  explicit DwarfSession(const Binary& binary)
      : alt_(Open(binary.alt_elf())), main_(Open(binary.debug_elf())) {
    if (main_ != nullptr && alt_ != nullptr) dwarf_setalt(main_.get(), alt_.get());
  }

  Dwarf* get() const { return main_.get(); }

 private:
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

  static Handle Open(Elf* elf) {
    return {elf != nullptr ? dwarf_begin_elf(elf, DWARF_C_READ, nullptr) : nullptr, dwarf_end};
  }

  Handle alt_;
  Handle main_;
};

struct UnitExtent {
  Dwarf_Off die = 0;
  uint64_t size = 0;
};

std::vector<std::vector<UnitExtent>> CutIntoParts(const Binary& binary) {
  const DwarfSession session(binary);
  std::vector<UnitExtent> units;
  Dwarf_Off offset = 0;
  Dwarf_Off next = 0;
  size_t header_size = 0;
  while (session.get() != nullptr &&
         dwarf_nextcu(session.get(), offset, &next, &header_size, nullptr, nullptr, nullptr) == 0) {
    units.push_back({offset + header_size, next - offset});
    offset = next;
  }

  const uint64_t part_bytes = std::max(offset / kParts, kMinPartBytes);
  std::vector<std::vector<UnitExtent>> parts;
  uint64_t bytes = part_bytes;
  for (const UnitExtent& unit : units) {
    if (bytes >= part_bytes) {
      parts.emplace_back();
      bytes = 0;
    }
    parts.back().push_back(unit);
    bytes += unit.size;
  }
  return parts;
}

DebugInfoPart ReadPart(const Binary& binary, const Image& image,
                       std::span<const UnitExtent> units) {
  DebugInfoPart part;
  UnitReader reader(image, part);
  std::optional<DwarfSession> session;
  uint64_t bytes = kBytesBetweenReopening;
  for (const UnitExtent& unit : units) {
    if (bytes >= kBytesBetweenReopening) {
      reader.ForgetDies();
      session.emplace(binary);
      bytes = 0;
    }
    bytes += unit.size;
    Dwarf_Die die;
    if (dwarf_offdie(session->get(), unit.die, &die) != nullptr &&
        dwarf_tag(&die) == DW_TAG_compile_unit) {
      reader.Read(session->get(), die);
    }
  }
  return part;
}

}  // namespace

void ReadDwarf(const Binary& binary, int threads, absl::FunctionRef<void(double)> progress,
               Program& program) {
  const std::vector<std::vector<UnitExtent>> parts = CutIntoParts(binary);
  DebugInfoBuilder builder;
  OrderedParallelFor(
      parts.size(), threads,
      [&](size_t item, int /*worker*/) { return ReadPart(binary, program.image, parts[item]); },
      [&](size_t item, DebugInfoPart part) {
        builder.Absorb(std::move(part));
        progress(static_cast<double>(item + 1) / static_cast<double>(parts.size()));
      });
  std::move(builder).Finish(program);
}

}  // namespace typesight
