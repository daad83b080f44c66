// The input is a list of edits to a sound index, so it stays small and outlives the format.
#include <algorithm>
#include <cstring>

#include "core/index/contents.h"
#include "core/index/index_file.h"
#include "tests/fuzz/subjects.h"

namespace typesight {
namespace {

using Buffer = std::vector<uint8_t>;

// What the edits apply to. The checksum is repaired for all but the first.
enum class Layer : uint8_t { kFile, kStoredTables, kRecords, kCount };

struct Edit {
  uint8_t table;
  uint8_t size;  // Of the value. It cuts the table short instead if it is 0.
  uint16_t offset;
  uint32_t value;

  void ApplyTo(Buffer& bytes) const {
    if (bytes.empty()) return;
    const size_t start = offset % bytes.size();
    if (size == 0) return bytes.resize(start);
    std::memcpy(&bytes[start], &value,
                std::min<size_t>(1 + (size - 1) % sizeof(value), bytes.size() - start));
  }
};

template <typename Record>
bool IsCold(const Table<Record>& /*table*/) {
  return false;
}

template <typename Record>
bool IsCold(const ColdTable<Record>& /*table*/) {
  return true;
}

void EditRecords(const Edit& edit, Buffer& stored) {
  const std::unique_ptr<const CompressedBytes> compressed = CompressedBytes::Open(stored).value();
  compressed->Load(0, compressed->bytes().size());
  Buffer records(compressed->bytes().begin(), compressed->bytes().end());
  edit.ApplyTo(records);
  stored = CompressedBytes::Compress(records);
}

void WriteWithChecksum(const std::filesystem::path& sound, Layer layer, ByteReader edits) {
  const IndexFile file = IndexFile::Open(sound, kIndexVersion).value();
  std::vector<Buffer> tables;
  std::vector<bool> is_cold;
  const IndexContents blank;
  IndexContents::ForEachTable(blank, [&](const auto& table) {
    const Bytes stored = file.table(tables.size());
    tables.emplace_back(stored.begin(), stored.end());
    is_cold.push_back(IsCold(table));
  });
  while (edits.rest().size() >= sizeof(Edit)) {
    const auto edit = edits.Fixed<Edit>();
    const size_t table = edit.table % tables.size();
    if (layer == Layer::kRecords && is_cold[table]) {
      EditRecords(edit, tables[table]);
    } else {
      edit.ApplyTo(tables[table]);
    }
  }
  IndexFileWriter writer(FuzzBench() / "index", kIndexVersion, tables.size());
  for (const Buffer& table : tables) writer.Append(table);
  Require(writer.Commit().ok());
}

// Returns whether the file is still the same.
bool WriteDamaged(const std::filesystem::path& sound, ByteReader edits) {
  const std::string before = FuzzBench().Read(sound.native());
  Buffer after(before.begin(), before.end());
  while (edits.rest().size() >= sizeof(Edit)) edits.Fixed<Edit>().ApplyTo(after);
  FuzzBench().Write("index", AsText(after));
  return AsText(after) == before;
}

void FuzzIndex(Bytes input) {
  constexpr size_t kMostEdits = 16;
  ByteReader reader(input.first(std::min(input.size(), 2 + kMostEdits * sizeof(Edit))));
  const auto layer = static_cast<Layer>(reader.Fixed<uint8_t>() % Raw(Layer::kCount));
  const auto choice = reader.Fixed<uint8_t>();
  const std::filesystem::path sound = SampleIndex(choice % 2 == 0 ? kLibraryId : kModuleId);
  if (layer == Layer::kFile) {
    const bool is_sound = WriteDamaged(sound, reader);
    return Require(AskAboutIndex(FuzzBench() / "index", choice) == is_sound);
  }
  WriteWithChecksum(sound, layer, reader);
  try {
    AskAboutIndex(FuzzBench() / "index", choice);
  } catch (const std::runtime_error&) {  // It fails the call, in the daemon and the command line.
    return;
  }
}

Seeds OneEditEach() {
  Seeds seeds;
  for (char table = 0; table < 56; ++table) {
    seeds.push_back(
        {static_cast<char>(table % 8 < 2 ? table % 8 : 2), table, table, 1, 8, 0, 1, 0, 0, 0});
  }
  return seeds;
}

}  // namespace

const FuzzTarget kIndexTarget = {"index", FuzzIndex, OneEditEach};

}  // namespace typesight
