#include "core/elf/inflate.h"

#include <endian.h>
#include <fmt/format.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

constexpr uint32_t kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD, which older C libraries lack.

// Real debug information shrinks to between a half and a twentieth.
uint64_t InflatedLimit(uint64_t compressed_size) { return (64 << 20) + 100 * compressed_size; }

struct Inflation {
  ElfSection* section = nullptr;
  uint32_t method = ELFCOMPRESS_ZLIB;
  Bytes input;
  uint64_t size = 0;
  Mapping output;
  bool succeeded = false;
};

std::optional<Inflation> PlanInflation(const ElfFile& file, ElfSection& section) {
  ByteReader reader(section.contents);
  if ((section.header.sh_flags & SHF_COMPRESSED) != 0) {
    GElf_Chdr header = {};  // A damaged one has no method.
    gelf_getchdr(section.handle, &header);
    reader.Take(gelf_fsize(file.elf(), ELF_T_CHDR, 1, EV_CURRENT));
    return Inflation{&section, header.ch_type, reader.rest(), header.ch_size};
  }
  if (section.name.starts_with(".zdebug") && AsText(reader.Take(4)) == "ZLIB") {
    const uint64_t size = be64toh(reader.Fixed<uint64_t>());
    return Inflation{&section, ELFCOMPRESS_ZLIB, reader.rest(), size};
  }
  return std::nullopt;
}

bool Inflate(uint32_t method, Bytes input, std::span<uint8_t> output) {
  if (method == kCompressedWithZstd) {
    return ZSTD_decompress(output.data(), output.size(), input.data(), input.size()) ==
           output.size();
  }
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return method == ELFCOMPRESS_ZLIB && inflater != nullptr &&
         libdeflate_zlib_decompress(inflater.get(), input.data(), input.size(), output.data(),
                                    output.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

absl::Status InflateSections(ElfFile& file, std::span<ElfSection* const> sections, int threads) {
  std::vector<Inflation> jobs;
  uint64_t room = InflatedLimit(file.bytes().size());
  for (ElfSection* section : sections) {
    std::optional<Inflation> job = PlanInflation(file, *section);
    if (!job) continue;
    if (job->size > room) {
      return absl::InvalidArgumentError(
          fmt::format("{}: section {} would inflate from {} to {} bytes, which is not credible",
                      file.path().native(), section->name, job->input.size(), job->size));
    }
    room -= job->size;
    ASSIGN_OR_RETURN(job->output, Mapping::Anonymous(job->size));
    jobs.push_back(*std::move(job));
  }
  std::ranges::sort(jobs, std::greater(), &Inflation::size);
  ParallelFor(jobs.size(), threads, [&](size_t position, int) {
    Inflation& job = jobs[position];
    job.succeeded = Inflate(job.method, job.input, job.output.bytes());
  });
  for (Inflation& job : jobs) {
    if (!job.succeeded) {
      return absl::InvalidArgumentError(fmt::format("{}: compressed section {} is damaged",
                                                    file.path().native(), job.section->name));
    }
    file.Replace(*job.section, std::move(job.output));
  }
  return absl::OkStatus();
}

absl::StatusOr<ElfFile> OpenMiniDebugInfo(const ElfFile& file) {
  const Bytes input = file.Contents(".gnu_debugdata");
  if (input.empty()) return absl::NotFoundError("no MiniDebugInfo");
  ASSIGN_OR_RETURN(Mapping output, Mapping::Anonymous(InflatedLimit(input.size())));
  uint64_t decoder_memory = 128 << 20;  // Twice what `xz -9` needs.
  size_t read = 0;
  size_t written = 0;
  if (lzma_stream_buffer_decode(&decoder_memory, 0, nullptr, input.data(), &read, input.size(),
                                output.bytes().data(), &written,
                                output.bytes().size()) != LZMA_OK) {
    return absl::InvalidArgumentError(file.path().native() + ": .gnu_debugdata is damaged");
  }
  return ElfFile::InMemory(std::move(output), file.path());
}

}  // namespace typesight
