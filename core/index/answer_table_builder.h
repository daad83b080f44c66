#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/flow/analyzer.h"
#include "core/index/answer_table.h"

namespace typesight {

// Keeps one of each answer. Not thread-safe: each task fills its own, and they are absorbed in
// order.
class AnswerPool {
 public:
  AnswerPool();

  AnswerId Add(const Program& program, const Finding& finding);

  // Adds all answers of `other`. The result maps its ids to ours.
  std::vector<AnswerId> Absorb(const AnswerPool& other);

  void MoveInto(AnswerTable& table) &&;

 private:
  AnswerId Intern(const Answer& answer);
  ListId InternList(std::span<const std::string> texts);

  std::vector<Answer> answers_;
  absl::flat_hash_map<uint64_t, AnswerId> answers_by_hash_;
  std::vector<uint32_t> list_starts_ = {0, 0};
  std::vector<StringId> list_items_;
  absl::flat_hash_map<std::vector<StringId>, ListId> lists_;
  StringTableBuilder strings_;
};

// The answers for some functions.
struct AnswerBatch {
  void Add(const Program& program, const FunctionFindings& function);

  AnswerPool pool;
  std::vector<Address> instructions;
  std::vector<Address> joins;
  std::vector<Address> fused;
  std::vector<std::pair<Address, AnswerId>> accesses;
};

class AnswerTableBuilder {
 public:
  explicit AnswerTableBuilder(const Image& image);

  void Absorb(const AnswerBatch& batch);
  AnswerTable Finish() &&;

 private:
  void Mark(Address address, uint64_t CodeGranule::* bits);

  std::vector<CodeRegion> regions_;
  std::vector<CodeGranule> granules_;
  std::vector<uint64_t> joins_;
  std::vector<std::pair<Address, AnswerId>> accesses_;
  AnswerPool pool_;
};

}  // namespace typesight
