#include "core/index/answer_table_builder.h"

#include <algorithm>
#include <bit>

#include "core/base/hash.h"
#include "core/types/type_name.h"

namespace typesight {

AnswerPool::AnswerPool() {
  for (uint8_t outcome = 0; outcome <= Raw(Outcome::kUnsupportedLanguage); ++outcome) {
    Intern(Answer{.outcome = static_cast<Outcome>(outcome)});
  }
}

AnswerId AnswerPool::Add(const Program& program, const Finding& finding) {
  const TypeGraph& types = program.types;
  Answer answer{
      .variable = strings_.Intern(program.debug.names[finding.variable]),
      .width = finding.width,
      .outcome = finding.outcome,
      .kind = finding.kind,
      .evidence = finding.kind == MemoryKind::kData ? EvidenceOf(finding.rule) : Evidence::kNone,
      .access = finding.access,
      .is_capped = finding.is_capped};
  std::vector<std::string> texts;
  for (const TypeId rival : finding.rivals) texts.push_back(TypeName(types, rival));
  AnswerLists lists = {.candidates = InternList(texts)};
  if (finding.path == nullptr) {
    answer.lists = InternLists(lists);
    return Intern(answer);
  }

  const MemberPath& path = *finding.path;
  answer.offset = path.offset;
  answer.type = path.steps.front().type;
  answer.member_type = path.leaf().spelled;
  answer.member = strings_.Intern(path.Text(types));
  for (const MemberPath* other : finding.alternatives) texts.push_back(other->Text(types));
  lists.alternatives = InternList(texts);
  if (path.steps.size() > 1 && path.BitMask() == 0 &&
      std::cmp_greater(path.leaf().offset + finding.width, types[path.leaf().type].size)) {
    texts.clear();
    std::vector<MemberPart> parts;
    for (CoveredMember& member : MembersCovered(types, path, finding.width)) {
      texts.push_back(std::move(member.path));
      parts.push_back({member.type, static_cast<uint16_t>(member.distance),
                       static_cast<uint16_t>(member.width)});
    }
    if (texts.size() > 1) {
      lists.members = InternList(texts);
      lists.first_part = InternParts(parts);
    }
  }
  answer.lists = InternLists(lists);
  return Intern(answer);
}

std::vector<AnswerId> AnswerPool::Absorb(const AnswerPool& other) {
  std::vector<AnswerId> ours;
  ours.reserve(other.answers_.size());
  std::vector<std::string> texts;
  for (Answer answer : other.answers_) {
    for (StringId* text : {&answer.member, &answer.variable}) {
      *text = strings_.Intern(other.strings_[*text]);
    }
    AnswerLists lists = other.answer_lists_[Raw(answer.lists)];
    lists.first_part = InternParts(
        std::span(other.parts_).subspan(lists.first_part, other.ItemsOf(lists.members).size()));
    for (ListId* list : {&lists.members, &lists.alternatives, &lists.candidates}) {
      texts.clear();
      for (const StringId item : other.ItemsOf(*list)) texts.emplace_back(other.strings_[item]);
      *list = InternList(texts);
    }
    answer.lists = InternLists(lists);
    ours.push_back(Intern(answer));
  }
  return ours;
}

AnswerId AnswerPool::Intern(const Answer& answer) {
  const auto [entry, is_new] = answers_by_hash_.try_emplace(XXH3_64bits(&answer, sizeof(answer)),
                                                            static_cast<AnswerId>(answers_.size()));
  if (is_new) answers_.push_back(answer);
  return entry->second;
}

ListId AnswerPool::InternList(std::span<const std::string> texts) {
  if (texts.empty()) return ListId::kEmpty;
  std::vector<StringId> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(strings_.Intern(text));
  const auto [entry, is_new] =
      lists_.try_emplace(items, static_cast<ListId>(list_starts_.size() - 1));
  if (is_new) {
    list_items_.insert(list_items_.end(), items.begin(), items.end());
    list_starts_.push_back(list_items_.size());
  }
  return entry->second;
}

std::span<const StringId> AnswerPool::ItemsOf(ListId list) const {
  return {list_items_.data() + list_starts_[Raw(list)],
          list_items_.data() + list_starts_[Raw(list) + 1]};
}

uint32_t AnswerPool::InternParts(std::span<const MemberPart> parts) {
  if (parts.empty()) return 0;
  const auto [entry, is_new] =
      parts_by_hash_.try_emplace(XXH3_64bits(parts.data(), parts.size_bytes()), parts_.size());
  if (is_new) parts_.insert(parts_.end(), parts.begin(), parts.end());
  return entry->second;
}

AnswerListsId AnswerPool::InternLists(AnswerLists lists) {
  const std::tuple key(lists.members, lists.alternatives, lists.candidates, lists.first_part);
  if (key == decltype(key)()) return AnswerListsId::kEmpty;
  const auto [entry, is_new] =
      answer_lists_ids_.try_emplace(key, static_cast<AnswerListsId>(answer_lists_.size()));
  if (is_new) answer_lists_.push_back(lists);
  return entry->second;
}

void AnswerPool::MoveInto(AnswerTable& table) && {
  table.answer_lists = Table(std::move(answer_lists_));
  table.answers = Table(std::move(answers_));
  table.list_starts = Table(std::move(list_starts_));
  table.list_items = Table(std::move(list_items_));
  table.member_parts = Table(std::move(parts_));
  table.strings = std::move(strings_).Finish();
}

void AnswerBatch::Add(const Program& program, const FunctionFindings& function) {
  instructions.insert(instructions.end(), function.instructions.begin(),
                      function.instructions.end());
  joins.insert(joins.end(), function.joins.begin(), function.joins.end());
  fused.insert(fused.end(), function.fused.begin(), function.fused.end());
  predecessors.insert(predecessors.end(), function.predecessors.begin(),
                      function.predecessors.end());
  for (const Finding& finding : function.findings) {
    accesses.emplace_back(finding.address, pool.Add(program, finding));
  }
}

AnswerTableBuilder::AnswerTableBuilder(const Image& image) {
  uint64_t count = 0;
  for (const Section& section : image.sections) {
    if (section.kind > SectionKind::kStubs || section.has_contents == 0) continue;
    regions_.push_back({section.range, count});
    count += (section.range.size() + 63) / 64;
  }
  for (Marks* marks : {&instructions_, &accessing_, &fused_, &joins_}) marks->resize(count);
}

void AnswerTableBuilder::Mark(Address address, Marks& marks) const {
  const AnswerTable::Bit bit = AnswerTable::BitOf(regions_, address);
  marks[bit.granule] |= bit.mask;
}

void AnswerTableBuilder::Absorb(const AnswerBatch& batch) {
  const std::vector<AnswerId> ours = pool_.Absorb(batch.pool);
  for (const Address address : batch.instructions) Mark(address, instructions_);
  for (const Address address : batch.fused) Mark(address, fused_);
  for (const Address address : batch.joins) Mark(address, joins_);
  predecessors_.insert(predecessors_.end(), batch.predecessors.begin(), batch.predecessors.end());
  for (const auto& [address, answer] : batch.accesses) {
    Mark(address, accessing_);
    accesses_.emplace_back(address, ours[Raw(answer)]);
  }
}

AnswerTable AnswerTableBuilder::Finish() {
  std::vector<CodeGranule> granules(instructions_.size());
  uint32_t total = 0;
  for (size_t i = 0; i < granules.size(); ++i) {
    granules[i] = {accessing_[i] | fused_[i], instructions_[i] & ~accessing_[i], total};
    total += std::popcount(accessing_[i]);
  }
  std::ranges::stable_sort(accesses_, {}, &std::pair<Address, AnswerId>::first);
  accesses_.erase(std::ranges::unique(accesses_, {}, &std::pair<Address, AnswerId>::first).begin(),
                  accesses_.end());
  std::vector<AnswerId> by_access(accesses_.size());
  std::ranges::transform(accesses_, by_access.begin(), &std::pair<Address, AnswerId>::second);

  AnswerTable table{Table(std::move(regions_)), Table(std::move(granules)),
                    ColdTable(std::move(joins_)), Table(std::move(by_access))};
  table.join_answers = ColdTable(AnswerJoins(table));
  std::move(pool_).MoveInto(table);
  const uint64_t capped =
      std::ranges::count_if(table.by_access, [&](AnswerId id) { return table[id].is_capped; });
  table.capped_accesses = Table(std::vector{capped});
  return table;
}

}  // namespace typesight
