// A profile of any format, reduced to the instructions that were sampled. Its size grows with the
// number of distinct addresses, and not with the number of samples.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/build_id.h"
#include "typesight/v1/address_form.pb.h"

namespace typesight {

// A binary, or some other code, that samples fell in.
struct Module {
  // What its addresses count from.
  enum class Base : uint8_t {
    kNone,     // It is no file, and its addresses are all 0.
    kVirtual,  // They are ELF virtual addresses; in a kernel module, offsets in .text.
    kFile,     // The start of the file.
    kSymbol,   // The symbol `anchor`.
  };

  BuildId id;  // Empty if the profile does not say.
  std::string path;
  Base base = Base::kNone;
  std::string anchor;
  uint64_t inode = 0;  // Of the file at the time, if known.
  std::string doubt;   // Why its addresses cannot be trusted, if they cannot.

  // How a request is to declare its addresses.
  v1::AddressForm Form(bool is_exact) const;
};

struct Event {
  std::string name;
  bool is_default = true;  // Otherwise it is reported only on request.
};

// One instruction, under one event.
struct Site {
  uint64_t address = 0;
  uint32_t module = 0;
  uint16_t event = 0;
  bool is_exact = false;  // Otherwise the interrupt skidded past the instruction to blame.

  bool operator==(const Site&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Site& site) {
    return State::combine(std::move(state), site.address,
                          uint64_t{site.module} << 32 | site.event << 1 | (site.is_exact ? 1 : 0));
  }
};

struct Cost {
  uint64_t samples = 0;
  uint64_t weight = 0;   // In the event's unit: the sum of the samples' periods.
  uint64_t latency = 0;  // The sum over the samples that measured one.

  Cost& operator+=(const Cost& other) {
    samples += other.samples;
    weight += other.weight;
    latency += other.latency;
    return *this;
  }
};

// One thread's accesses from one site to one data address.
struct Touch {
  Site site;
  uint64_t data_address = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;

  bool operator==(const Touch&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Touch& touch) {
    return State::combine(std::move(state), touch.site, touch.data_address, touch.tid, touch.cpu);
  }
};

struct TouchCount {
  uint64_t samples = 0;
  uint64_t contended = 0;  // Those that found the line modified in another core's cache.

  TouchCount& operator+=(const TouchCount& other) {
    samples += other.samples;
    contended += other.contended;
    return *this;
  }
};

struct Profile {
  // The module of addresses that are in none.
  static constexpr uint32_t kNoModule = 0;

  std::vector<Event> events;
  std::vector<Module> modules = {{.path = "[unknown]"}};
  absl::flat_hash_map<Site, Cost> sites;
  absl::flat_hash_map<Touch, TouchCount> touches;  // If samples have a data address and a CPU.

  uint64_t samples = 0;  // All that were read, before any filter.
  uint64_t lost = 0;     // While recording.
  std::vector<std::string> warnings;
};

// Picks processes by id or by name.
class ProcessFilter {
 public:
  // Without any, all are kept.
  explicit ProcessFilter(std::vector<std::string> wanted = {}) : wanted_(std::move(wanted)) {}

  bool keeps_all() const { return wanted_.empty(); }
  bool Keeps(int64_t pid, std::string_view name) const;

 private:
  std::vector<std::string> wanted_;
};

}  // namespace typesight
