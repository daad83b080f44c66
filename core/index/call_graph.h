// The origins that were traced in each function, with the calls that tie them to other functions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/flow/analyzer.h"
#include "core/index/owner_table.h"

namespace typesight {

// Keeps one of each.
class OriginsPool {
 public:
  OriginsPool() { Intern(Origins::Unknown()); }

  OriginsId Intern(const Origins& origins);
  const Origins& operator[](OriginsId id) const { return all_[Raw(id)]; }
  const std::vector<Origins>& all() const { return all_; }

 private:
  std::vector<Origins> all_;
  absl::flat_hash_map<Origins, OriginsId> ids_;
};

// Not thread-safe: each task fills its own, and they are absorbed in order.
struct CallGraph {
  // A stretch of one of the lists below.
  struct Run {
    uint32_t first = 0;
    uint32_t count = 0;

    template <typename Item>
    std::span<const Item> In(const std::vector<Item>& list) const {
      return std::span(list).subspan(first, count);
    }
  };

  struct Access {
    Address address = 0;
    OriginsId origins{};
  };

  struct Call {
    Address end = 0;
    FunctionId callee = CallSite::kUnknownCallee;
    Run arguments;
    bool is_tail_call = false;
  };

  struct Body {
    FunctionId function{};
    OriginsId result{};
    Run accesses;
    Run calls;
  };

  void Add(const DebugInfo& debug, FunctionId function, const FunctionFindings& findings);
  void Absorb(const CallGraph& other);

  const Origins& ArgumentOf(const Call& call, uint32_t number) const {
    return pool[number < call.arguments.count ? arguments[call.arguments.first + number]
                                              : OriginsId::kUnknown];
  }

  OriginsPool pool;
  std::vector<Body> bodies;
  std::vector<Access> accesses;  // Those whose origins are not unknown.
  std::vector<Call> calls;
  std::vector<OriginsId> arguments;
  std::vector<Address> code_pointers;
};

}  // namespace typesight
