#include "core/profile/advice/false_sharing.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

// Bound the pairs in one cache line. Real lines have a few spots, and a few runners prove a case.
constexpr size_t kMostSpots = 128;
constexpr size_t kMostRunners = 8;

using MemberKey = std::tuple<std::string_view, uint64_t, uint64_t, std::string_view>;

MemberKey MemberKeyOf(const v1::Answer& answer) {
  return {answer.type().name(), answer.type().layout_hash(), answer.offset(), answer.member()};
}

// The loads, or the stores, of one member at one address.
struct Spot {
  const DataUse* first = nullptr;
  TouchCount count;
  std::vector<const DataUse*> runners;  // With distinct threads or CPUs.

  const v1::Answer& answer() const { return *first->answer; }
  uint64_t end() const { return first->address + std::max(1U, answer().width()); }
  uint64_t object() const { return first->address - answer().offset(); }
};

// One thread that moves between CPUs shares nothing, and nor do two threads that take turns on one.
bool RunApart(const Spot& a, const Spot& b) {
  return std::ranges::any_of(a.runners, [&](const DataUse* one) {
    return std::ranges::any_of(b.runners, [&](const DataUse* other) {
      return one->tid != other->tid && one->cpu != other->cpu;
    });
  });
}

auto SpotKeyOf(const DataUse& use) {
  return std::tuple(use.address, MemberKeyOf(*use.answer), Stores(*use.answer));
}

// `uses` are sorted by spot.
std::vector<Spot> SpotsOf(std::span<const DataUse* const> uses) {
  std::vector<Spot> spots;
  for (const DataUse* use : uses) {
    if (spots.empty() || SpotKeyOf(*spots.back().first) != SpotKeyOf(*use)) {
      if (spots.size() == kMostSpots) break;
      spots.push_back({.first = use});
    }
    Spot& spot = spots.back();
    spot.count += use->count;
    const auto is_same = [&](const DataUse* runner) {
      return runner->tid == use->tid && runner->cpu == use->cpu;
    };
    if (spot.runners.size() < kMostRunners && std::ranges::none_of(spot.runners, is_same)) {
      spot.runners.push_back(use);
    }
  }
  return spots;
}

using PairKey = std::tuple<MemberKey, MemberKey, bool>;
using SharingPairs = std::map<PairKey, FalseSharing>;

void AddPairsOfLine(const std::vector<Spot>& spots, SharingPairs& pairs) {
  std::map<FalseSharing*, std::set<const Spot*>> involved;
  for (const Spot& written : spots) {
    if (!Stores(written.answer())) continue;
    for (const Spot& other : spots) {
      const bool overlap =
          written.first->address < other.end() && other.first->address < written.end();
      if (overlap || !RunApart(written, other)) continue;
      const MemberKey written_key = MemberKeyOf(written.answer());
      const MemberKey other_key = MemberKeyOf(other.answer());
      // Two stores come the other way round too.
      if (Stores(other.answer()) && other_key < written_key) continue;
      const bool is_one_object = KeyOf(written.answer().type()) == KeyOf(other.answer().type()) &&
                                 written.object() == other.object();
      const FalseSharing fresh{&written.answer(), &other.answer(), is_one_object};
      FalseSharing& pair =
          pairs.try_emplace({written_key, other_key, is_one_object}, fresh).first->second;
      involved[&pair].insert({&written, &other});
    }
  }
  for (const auto& [pair, its_spots] : involved) {
    ++pair->lines;
    for (const Spot* spot : its_spots) pair->count += spot->count;
  }
}

}  // namespace

std::vector<FalseSharing> FindFalseSharing(std::span<const DataUse> uses, uint32_t line_size) {
  std::vector<const DataUse*> sorted;
  for (const DataUse& use : uses) sorted.push_back(&use);
  std::ranges::sort(sorted, [](const DataUse* a, const DataUse* b) {
    if (a->address_space != b->address_space) return a->address_space < b->address_space;
    if (a->address != b->address) return a->address < b->address;
    return std::tuple(SpotKeyOf(*a), a->tid, a->cpu) < std::tuple(SpotKeyOf(*b), b->tid, b->cpu);
  });

  SharingPairs pairs;
  const auto line_of = [&](const DataUse* use) {
    return std::pair(use->address_space, use->address / line_size);
  };
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    const auto end = std::find_if(
        begin, sorted.end(), [&](const DataUse* use) { return line_of(use) != line_of(*begin); });
    if (end - begin > 1) AddPairsOfLine(SpotsOf({begin, end}), pairs);
    begin = end;
  }

  std::vector<FalseSharing> found;
  for (const auto& [key, pair] : pairs) found.push_back(pair);
  std::ranges::stable_sort(found, std::greater(), [](const FalseSharing& pair) {
    return std::pair(pair.count.contended, pair.count.samples);
  });
  return found;
}

}  // namespace typesight
