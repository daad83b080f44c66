// Runs a target under libFuzzer, which takes the other arguments and ignores those with two dashes.
//
//   fuzzer                            lists the targets
//   fuzzer --TARGET --seed FOLDER     writes its seeds
//   fuzzer --TARGET FOLDER [-FLAG…]   fuzzes it
//   fuzzer --TARGET FILE              runs it on one input
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "core/base/hash.h"
#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace typesight {
namespace {

const FuzzTarget* chosen_target = nullptr;

void WriteSeeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const std::string& seed : chosen_target->seeds()) {
    std::ofstream(folder / fmt::format("{:016x}", HashText(seed)), std::ios::binary) << seed;
  }
}

// Keeps every other byte where it is, because offsets lead to them.
void MutateInPlace(std::span<uint8_t> part, std::minstd_rand& random) {
  const auto window = [&](size_t size) {
    size = std::min(size, part.size());
    return part.subspan(random() % (part.size() - size + 1), size);
  };
  const std::span<uint8_t> place = window(size_t{1} << random() % 4);
  switch (random() % 6) {
    case 0:  // Makes a reference lead elsewhere, or repeats an instruction.
      std::memmove(place.data(), window(place.size()).data(), place.size());
      break;
    case 1:  // The ends of the signed and unsigned ranges.
      std::ranges::fill(place, random() % 2 == 0 ? 0 : 0xff);
      place.back() ^= random() % 2 == 0 ? 0 : 0x80;
      break;
    case 2:
      std::ranges::generate(place, std::ref(random));
      break;
    default: {
      const std::span<uint8_t> wider = window(size_t{1} << random() % 8);
      LLVMFuzzerMutate(wider.data(), wider.size(), wider.size());
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  const std::vector<std::string> arguments(*words + 1, *words + *count);
  for (const FuzzTarget* target : kFuzzTargets) {
    if (arguments.empty()) fmt::print("{}\n", target->name);
    if (std::ranges::count(arguments, fmt::format("--{}", target->name)) != 0) {
      chosen_target = target;
    }
  }
  if (arguments.empty()) std::exit(0);
  if (chosen_target == nullptr) {
    fmt::print(stderr, "fuzzer: no such target. Run it without arguments to list them.\n");
    std::exit(2);
  }
  if (arguments.size() == 3 && arguments[1] == "--seed") {
    WriteSeeds(arguments[2]);
    std::exit(0);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen_target->run({data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::vector<Bytes> parts;
  if (chosen_target->parts != nullptr) parts = chosen_target->parts({data, size});
  std::erase_if(parts, [](Bytes part) { return part.empty(); });
  if (parts.empty()) return LLVMFuzzerMutate(data, size, max_size);
  // A run is slow and most changes are harmless, so it tries several at once.
  std::minstd_rand random(seed);
  for (unsigned changes = 1U << random() % 5; changes > 0; --changes) {
    const Bytes part = parts[random() % parts.size()];
    MutateInPlace({data + (part.data() - data), part.size()}, random);
  }
  return size;
}

}  // namespace typesight
