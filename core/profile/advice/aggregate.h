// Sums costs by type and member, for reports and for the Aggregate call alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "absl/container/node_hash_map.h"
#include "core/profile/profile.h"
#include "proto/answer_rows.h"
#include "typesight/v1/profile_service.pb.h"

namespace typesight {

// Equal for one type in different builds: its name and its layout hash.
using TypeKey = std::pair<std::string, uint64_t>;

inline TypeKey KeyOf(const v1::TypeSummary& type) { return {type.name(), type.layout_hash()}; }

inline bool HasType(const v1::Answer& answer) { return answer.kind() == v1::MEMORY_KIND_DATA; }

inline bool Stores(const v1::Answer& answer) {
  return answer.access() == v1::ACCESS_STORE || answer.access() == v1::ACCESS_BOTH;
}

inline bool IsGuessed(const v1::Answer& answer) {
  return answer.evidence() == v1::EVIDENCE_GUESSED;
}

// Leaves of a guessed answer only its owners, and the kind and width of its access.
void LeaveOutGuess(v1::Answer& answer);

void AddTo(v1::Totals& totals, const v1::Answer& answer, const Cost& cost);

// Over the samples that measured one. 0 if none did.
uint64_t MeanLatency(const v1::Totals& totals);

// Orders by weight and then by samples, the most first.
bool IsHeavier(const v1::Totals& a, const v1::Totals& b);

template <typename Message>
void SortHeaviestFirst(google::protobuf::RepeatedPtrField<Message>& items) {
  std::stable_sort(
      items.pointer_begin(), items.pointer_end(),
      [](const Message* a, const Message* b) { return IsHeavier(a->totals(), b->totals()); });
}

class Aggregator {
 public:
  // A wide access is shared among its members.
  void Add(const v1::Answer& answer, const Cost& cost);

  // Fails if a sum has overflowed.
  absl::Status CheckFits() const { return sum_.CheckFits(); }

  // The order depends only on what was added, not on the order of that.
  v1::AggregateResponse Finish() &&;

 private:
  struct TypeSums {
    v1::TypeTotals type;
    std::map<std::tuple<uint64_t, std::string, bool>, v1::MemberTotals> members;
  };

  Cost sum_;
  v1::Totals total_;
  absl::node_hash_map<TypeKey, TypeSums> types_;
  std::map<std::pair<v1::Outcome, v1::MemoryKind>, v1::Totals> untyped_;
};

}  // namespace typesight
