#include "core/profile/formats/address_space.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

namespace typesight {
namespace {

TEST(AddressSpace, CopiesAgreeWithPlainArraysHoweverTheyChange) {
  constexpr uint64_t kSize = 200;
  std::mt19937 random(1);
  std::vector<std::pair<AddressSpace, std::array<uint32_t, kSize>>> processes(1);
  for (uint32_t module = 1; module < 2000; ++module) {
    if (random() % 50 == 0) processes.push_back(processes[random() % processes.size()]);
    auto& [space, expected] = processes[random() % processes.size()];
    const uint64_t begin = random() % kSize;
    const uint64_t end = std::min<uint64_t>(kSize, begin + random() % 20);
    space.Map({.range = {begin, end}, .module = module});
    std::fill(expected.begin() + begin, expected.begin() + end, module);
  }
  for (const auto& [space, expected] : processes) {
    for (uint64_t address = 0; address < kSize; ++address) {
      const Region* region = space.Find(address);
      ASSERT_EQ(region != nullptr ? region->module : 0, expected[address]);
    }
  }
}

TEST(AddressSpace, AForkSharesWhatItDoesNotChange) {
  constexpr uint64_t kMappings = 2000;
  AddressSpace parent;
  for (uint64_t n = 0; n < kMappings; ++n) parent.Map({.range = {2 * n, 2 * n + 1}});
  AddressSpace child = parent;
  child.Map({.range = {1001, 1002}});
  int copied = 0;
  for (uint64_t n = 0; n < kMappings; ++n) copied += parent.Find(2 * n) != child.Find(2 * n);
  EXPECT_LT(copied, 200);
  EXPECT_EQ(parent.Find(1001), nullptr);
}

}  // namespace
}  // namespace typesight
