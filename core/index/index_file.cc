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
#include <utility>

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
void HashPieces(std::span<const Bytes> tables, std::vector<uint64_t>& hashes) {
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
  const size_t first = hashes.size();
  hashes.resize(first + pieces.size());
  const int threads = std::min<size_t>(AvailableCores(), 1 + total / kBytesPerThread);
  ParallelFor(pieces.size(), threads, [&](size_t piece, int) {
    hashes[first + piece] = XXH3_64bits(pieces[piece].data(), pieces[piece].size());
  });
}

uint64_t ChecksumOf(std::span<const uint64_t> piece_hashes) {
  return XXH3_64bits(piece_hashes.data(), piece_hashes.size_bytes());
}

}  // namespace

IndexFileWriter::IndexFileWriter(const std::filesystem::path& path, uint32_t version,
                                 size_t table_count)
    : path_(path),
      version_(version),
      temporary_(path.native() + ".tmp-XXXXXX"),
      file_(mkostemp(temporary_.data(), O_CLOEXEC)),
      error_(file_.get() < 0 ? errno : 0),
      end_(sizeof(IndexHeader) + table_count * sizeof(uint64_t)) {
  if (error_ != 0) temporary_.clear();
}

IndexFileWriter::~IndexFileWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void IndexFileWriter::Append(Bytes table) {
  static constexpr std::array<uint8_t, kTableAlignment> kZeros = {};
  for (const Bytes bytes : {Bytes(kZeros).first(PaddingAfter(end_)), table}) {
    WriteAt(std::exchange(end_, end_ + bytes.size()), bytes);
  }
  sizes_.push_back(table.size());
  HashPieces({&table, 1}, piece_hashes_);
}

// There is no fsync: what a crash leaves fails the checksum, and is rebuilt.
absl::Status IndexFileWriter::Commit() {
  const IndexHeader header = {.version = version_,
                              .table_count = static_cast<uint32_t>(sizes_.size()),
                              .checksum = ChecksumOf(piece_hashes_)};
  WriteAt(0, AsBytes(std::span(&header, 1)));
  WriteAt(sizeof(header), AsBytes<uint64_t>(sizes_));
  if (error_ == 0 && std::rename(temporary_.c_str(), path_.c_str()) != 0) error_ = errno;
  if (error_ != 0) return absl::ErrnoToStatus(error_, "cannot write " + path_.native());
  temporary_.clear();
  return absl::OkStatus();
}

void IndexFileWriter::WriteAt(uint64_t offset, Bytes bytes) {
  for (size_t done = 0; done < bytes.size() && error_ == 0;) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(pwrite(file_.get(), &bytes[done], bytes.size() - done, offset + done));
    if (written < 0) error_ = errno;
    done += written;
  }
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
  std::vector<uint64_t> piece_hashes;
  HashPieces(file.tables_, piece_hashes);
  if (!reader.done() || ChecksumOf(piece_hashes) != header.checksum) return damaged("is damaged");
  return file;
}

}  // namespace typesight
