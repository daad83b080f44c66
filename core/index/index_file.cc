// The file is a Header, the size of each table in 8 bytes, and the tables, each of them preceded by
// the zeros that align it.
#include "core/index/index_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#if defined(__x86_64__)
#include <xxh_x86dispatch.h>  // Makes XXH3 use this machine's widest vectors.
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "core/base/file_descriptor.h"
#include "core/base/parallel.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

constexpr std::array<char, 8> kIndexMagic = {'t', 'y', 'p', 'e', 's', 'i', 'd', 'x'};
constexpr size_t kTableAlignment = 64;

struct IndexHeader {
  std::array<char, 8> magic = kIndexMagic;
  uint32_t version = 0;
  uint32_t table_count = 0;
  uint64_t checksum = 0;  // Of the tables.
};

size_t PaddingAfter(size_t offset) { return -offset % kTableAlignment; }

// Every opening reads the whole file, so it is hashed in pieces on several cores.
uint64_t ChecksumOf(std::span<const Bytes> tables) {
  constexpr size_t kPieceSize = 2 << 20;
  constexpr size_t kBytesPerThread = 8 << 20;
  std::vector<Bytes> pieces;
  size_t total = 0;
  for (const Bytes table : tables) {
    total += table.size();
    for (size_t start = 0; start <= table.size(); start += kPieceSize) {
      pieces.push_back(table.subspan(start, std::min(kPieceSize, table.size() - start)));
    }
  }
  std::vector<uint64_t> hashes(pieces.size());
  const int threads = std::min<size_t>(AvailableCores(), 1 + total / kBytesPerThread);
  ParallelFor(pieces.size(), threads, [&](size_t piece, int) {
    hashes[piece] = XXH3_64bits(pieces[piece].data(), pieces[piece].size());
  });
  return XXH3_64bits(hashes.data(), hashes.size() * sizeof(uint64_t));
}

// False, with errno set, on failure.
bool WriteContents(int file, uint32_t version, std::span<const Bytes> tables) {
  size_t offset = 0;
  const auto append = [&](std::span<const std::byte> bytes) {
    offset += bytes.size();
    while (!bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
      if (written < 0) return false;
      bytes = bytes.subspan(written);
    }
    return true;
  };
  const IndexHeader header = {.version = version,
                              .table_count = static_cast<uint32_t>(tables.size()),
                              .checksum = ChecksumOf(tables)};
  std::vector<uint64_t> sizes(tables.size());
  std::ranges::transform(tables, sizes.begin(), &Bytes::size);
  static constexpr std::array<std::byte, kTableAlignment> kZeros = {};
  return append(std::as_bytes(std::span(&header, 1))) && append(std::as_bytes(std::span(sizes))) &&
         std::ranges::all_of(tables, [&](Bytes table) {
           return append(std::span(kZeros).first(PaddingAfter(offset))) &&
                  append(std::as_bytes(table));
         });
}

}  // namespace

absl::Status WriteIndexFile(const std::filesystem::path& path, uint32_t version,
                            std::span<const Bytes> tables) {
  std::string temporary = path.native() + ".tmp-XXXXXX";
  const FileDescriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  // There is no fsync: what a crash leaves fails the checksum, and is rebuilt.
  if (file.get() >= 0 && WriteContents(file.get(), version, tables) &&
      std::rename(temporary.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const int cause = errno;
  if (file.get() >= 0) unlink(temporary.c_str());
  return absl::ErrnoToStatus(cause, "cannot write " + path.native());
}

absl::StatusOr<IndexFile> IndexFile::Open(const std::filesystem::path& path, uint32_t version) {
  const auto damaged = [&](std::string_view how) {
    return absl::DataLossError(fmt::format("{} {}", path.native(), how));
  };
  IndexFile file;
  ASSIGN_OR_RETURN(file.mapping_, Mapping::OfFile(path));
  ByteReader reader(file.mapping_.bytes());
  const auto header = reader.Fixed<IndexHeader>();
  if (header.magic != kIndexMagic) return damaged("is not an index");
  if (!reader.overran() && header.version != version) return damaged("is of another version");

  ByteReader sizes(reader.Take(header.table_count * sizeof(uint64_t)));
  while (!sizes.done() && !reader.overran()) {
    const Bytes padding = reader.Take(PaddingAfter(file.size() - reader.rest().size()));
    if (std::ranges::any_of(padding, std::identity())) return damaged("is damaged");
    file.tables_.push_back(reader.Take(sizes.Fixed<uint64_t>()));
  }
  if (reader.overran()) return damaged("is cut short");
  if (!reader.done() || ChecksumOf(file.tables_) != header.checksum) return damaged("is damaged");
  return file;
}

}  // namespace typesight
