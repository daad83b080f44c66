// Usage: lift_benchmark BINARY
// Times a new lifter over every function of a binary, beside Capstone merely decoding them.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "core/arch/decoder.h"
#include "core/arch/lifter.h"
#include "core/base/status_macros.h"
#include "core/elf/binary.h"

namespace typesight {
namespace {

// `step` handles the instruction that starts some bytes, and returns its length.
void Sweep(benchmark::State& state, const Image& image, auto step) {
  double instructions = 0;
  Address done = 0;
  for (const Symbol& symbol : image.symbols) {
    if (symbol.kind != SymbolKind::kFunction || symbol.address < done) continue;
    const Bytes section = image.BytesIn({symbol.address, symbol.address + symbol.size});
    const Bytes code = section.first(std::min(section.size(), symbol.size));
    for (size_t at = 0; at < code.size(); ++instructions) {
      at += step(code.subspan(at), symbol.address + at);
    }
    done = symbol.address + code.size();
  }
  state.counters["instructions"] = instructions;
  state.counters["each"] = {
      instructions, benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void Lift(benchmark::State& state, const Image* image) {
  std::vector<Operation> operations;
  while (state.KeepRunning()) {
    const auto lifter = Lifter::For(image->traits().cpu, image->traits().is_kernel != 0);
    Sweep(state, *image, [&](Bytes code, Address address) {
      operations.clear();
      return lifter->Lift(code, address, operations);
    });
  }
}

void DecodeWithCapstone(benchmark::State& state, const Image* image) {
  const Cpu cpu = image->traits().cpu;
  const cs_arch other = cpu == Cpu::kArm64 ? CS_ARCH_ARM64 : CS_ARCH_PPC;
  Decoder decoder(cpu == Cpu::kX86_64 ? CS_ARCH_X86 : other,
                  cpu == Cpu::kArm64 ? CS_MODE_LITTLE_ENDIAN : CS_MODE_64);
  while (state.KeepRunning()) {
    Sweep(state, *image, [&](Bytes code, Address address) {
      const cs_insn* instruction = decoder.Decode(code, address);
      return instruction == nullptr ? 4 : instruction->size;
    });
  }
}

absl::Status Run(const char* path) {
  ASSIGN_OR_RETURN(const auto binary, Binary::Open({.executable = path}, /*threads=*/1));
  const Image image = binary->ReadImage();
  if (image.traits().cpu == Cpu::kUnsupported) return absl::UnimplementedError("unsupported CPU");
  benchmark::RegisterBenchmark("Lift", Lift, &image);
  benchmark::RegisterBenchmark("DecodeWithCapstone", DecodeWithCapstone, &image);
  benchmark::RunSpecifiedBenchmarks();
  return absl::OkStatus();
}

}  // namespace
}  // namespace typesight

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const absl::Status status = argc == 2
                                  ? typesight::Run(argv[1])
                                  : absl::InvalidArgumentError("usage: lift_benchmark BINARY");
  if (!status.ok()) fmt::print(stderr, "{}\n", status.ToString());
  return status.ok() ? 0 : 1;
}
