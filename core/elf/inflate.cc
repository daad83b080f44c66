#include "core/elf/inflate.h"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/parallel.h"
#include "core/base/status_macros.h"
#include "core/elf/compression.h"

namespace typesight {
namespace {

constexpr uint32_t kCompressedWithZstd = 2;  // ELFCOMPRESS_ZSTD, which older C libraries lack.

struct Inflation {
  ElfSection* section = nullptr;
  Compression method = Compression::kZlib;
  Bytes input;
  uint64_t size = 0;
  Mapping output;
  bool succeeded = false;
};

std::optional<Inflation> PlanInflation(const ElfFile& file, ElfSection& section) {
  ByteReader reader(section.contents);
  if ((section.header.sh_flags & SHF_COMPRESSED) != 0) {
    GElf_Chdr header = {};
    gelf_getchdr(section.handle, &header);
    reader.Take(gelf_fsize(file.elf(), ELF_T_CHDR, 1, EV_CURRENT));
    return Inflation{
        &section, header.ch_type == kCompressedWithZstd ? Compression::kZstd : Compression::kZlib,
        reader.rest(), header.ch_size};
  }
  if (section.name.starts_with(".zdebug") && AsText(reader.Take(4)) == "ZLIB") {
    const uint64_t size = be64toh(reader.Fixed<uint64_t>());
    return Inflation{&section, Compression::kZlib, reader.rest(), size};
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Inflation>> PlanInflations(const ElfFile& file,
                                                      std::span<ElfSection* const> sections) {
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
    jobs.push_back(*std::move(job));
  }
  return jobs;
}

}  // namespace

absl::Status CheckInflatedSize(ElfFile file) {
  std::vector<ElfSection*> sections;
  for (ElfSection& section : file.sections()) sections.push_back(&section);
  return PlanInflations(file, sections).status();
}

absl::Status InflateSections(ElfFile& file, std::span<ElfSection* const> sections, int threads) {
  ASSIGN_OR_RETURN(std::vector<Inflation> jobs, PlanInflations(file, sections));
  for (Inflation& job : jobs) {
    ASSIGN_OR_RETURN(job.output, Mapping::Anonymous(job.size));
  }
  std::ranges::sort(jobs, std::greater(), &Inflation::size);
  ParallelFor(jobs.size(), threads, [&](size_t position, int) {
    Inflation& job = jobs[position];
    job.succeeded = Inflate(job.method, job.input, job.output.bytes()) == job.size;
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

}  // namespace typesight
