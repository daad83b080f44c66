#pragma once

#include <span>
#include <string>
#include <tuple>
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

  // What is true whichever of the two is.
  AnswerId Join(AnswerId first, AnswerId second);

  void MoveInto(AnswerTable& table) &&;

 private:
  AnswerId Intern(const Answer& answer);
  ListId InternList(std::span<const std::string> texts);
  AnswerListsId InternLists(AnswerLists lists);
  uint32_t InternParts(std::span<const MemberPart> parts);
  std::span<const StringId> ItemsOf(ListId list) const;
  void AppendMembers(const Answer& answer, std::vector<std::string>& texts) const;

  std::vector<Answer> answers_;
  absl::flat_hash_map<uint64_t, AnswerId> answers_by_hash_;
  std::vector<AnswerLists> answer_lists_ = {{}};
  absl::flat_hash_map<std::tuple<ListId, ListId, ListId, uint32_t>, AnswerListsId>
      answer_lists_ids_;
  std::vector<uint32_t> list_starts_ = {0, 0};
  std::vector<StringId> list_items_;
  absl::flat_hash_map<std::vector<StringId>, ListId> lists_;
  std::vector<MemberPart> parts_;
  absl::flat_hash_map<uint64_t, uint32_t> parts_by_hash_;
  StringTableBuilder strings_;
};

// The answers for some functions.
struct AnswerBatch {
  void Add(const Program& program, const FunctionFindings& function);

  AnswerPool pool;
  std::vector<Address> instructions;
  std::vector<Address> joins;
  std::vector<Address> fused;
  std::vector<Predecessor> predecessors;
  std::vector<std::pair<Address, AnswerId>> accesses;
};

class AnswerTableBuilder {
 public:
  explicit AnswerTableBuilder(const Image& image);

  void Absorb(const AnswerBatch& batch);
  AnswerTable Finish();

  // Sorted by their joins, once it has finished.
  std::span<const Predecessor> predecessors() const { return predecessors_; }

 private:
  // One bit for each byte of code.
  using Marks = std::vector<uint64_t>;

  void Mark(Address address, Marks& marks) const;
  std::vector<JoinAnswer> AnswerJoins(const AnswerTable& table);

  std::vector<CodeRegion> regions_;
  Marks instructions_;
  Marks accessing_;
  Marks fused_;
  Marks joins_;
  std::vector<Predecessor> predecessors_;
  std::vector<std::pair<Address, AnswerId>> accesses_;
  AnswerPool pool_;
};

}  // namespace typesight
