#include "tests/arch/objdump_reference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/arch/disagreements.h"

namespace typesight {
namespace {

void Compare(const Claims& claims, const Listed& listed, std::span<const Operation> ours,
             Disagreements& disagreements) {
  const auto check = [&](bool agrees, std::string_view topic) {
    disagreements.Check(agrees, topic, listed, ours);
  };
  check(WrittenRegisters(ours) == claims.written, "registers");
  if (claims.destination) {
    check(!ours.empty() && ours.back().transfers_control() &&
              static_cast<Address>(ours.back().sum.constant) == claims.destination,
          "destination");
  }
  const auto first = std::ranges::find_if(ours, &Operation::accesses_memory);
  if (first == ours.end()) return check(!claims.access, "access");
  int width = 0;
  for (const Operation& op : ours) width += op.accesses_memory() ? op.width : 0;
  check(first->code == claims.access, "access");
  check(width == claims.width.value_or(width), "width");
  check(first->sum.base == claims.base.value_or(first->sum.base), "base");
  check(first->sum.constant == claims.displacement.value_or(first->sum.constant), "displacement");
}

}  // namespace

void ExpectAgreement(Cpu cpu, const std::vector<Listed>& listing, ClaimsReader read,
                     double undecoded) {
  // In the kernel, every register stands for itself.
  const std::unique_ptr<Lifter> lifter = Lifter::For(cpu, /*is_kernel=*/true);
  Disagreements disagreements(cpu);
  int compared = 0;
  int unknown = 0;
  for (const Listed& listed : listing) {
    const std::optional<Claims> claims =
        listed.mnemonic.starts_with('.') ? std::nullopt : read(listed);
    if (!claims) continue;
    const std::vector<Operation> ours = Lifted(*lifter, listed);
    if (WrittenRegisters(ours) == ~RegisterSet{0}) {
      ++unknown;
      continue;
    }
    ++compared;
    Compare(*claims, listed, ours, disagreements);
  }
  EXPECT_TRUE(disagreements.Report().empty()) << disagreements.Report();
  EXPECT_GT(compared, 20'000);
  EXPECT_LE(unknown, undecoded * compared);
}

std::vector<Listed> RandomInstructions(Cpu cpu, int count) {
  std::mt19937 random(1);
  std::vector<std::string> lines(count);
  for (std::string& line : lines) {
    line = fmt::format("{} {}", cpu == Cpu::kArm64 ? ".inst" : ".long", random());
  }
  return Assemble(cpu, lines);
}

Address DestinationOf(std::string_view operands) {
  operands = operands.substr(0, operands.find(" <"));
  return std::strtoull(operands.data() + (operands.find_last_of(", ") + 1), nullptr, 16);
}

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](auto prefix) { return text.starts_with(prefix); });
}

bool IsAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, text) != 0;
}

}  // namespace typesight
