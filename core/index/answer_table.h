// The finished answer for every instruction of a binary.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/address.h"
#include "core/base/cold_table.h"
#include "core/base/string_table.h"
#include "core/base/table.h"
#include "core/program/answer.h"
#include "core/types/type_graph.h"

namespace typesight {

// Dense: instructions with equal answers share one. The first ids are the bare outcomes.
enum class AnswerId : uint32_t {};

constexpr AnswerId BareAnswer(Outcome outcome) { return static_cast<AnswerId>(outcome); }

// Names a list of strings in an AnswerTable.
enum class ListId : uint32_t { kEmpty = 0 };

// What an access covers of one of several members.
struct MemberPart {
  TypeId type = TypeId::kVoid;  // As it is spelled.
  uint16_t distance = 0;        // From the start of the access.
  uint16_t width = 0;
};

// Few answers have any of these, so they are kept apart.
struct AnswerLists {
  ListId members = ListId::kEmpty;       // All that the access covers, if more than one.
  ListId alternatives = ListId::kEmpty;  // Other members that fit as well.
  ListId candidates = ListId::kEmpty;    // The names of the types, if ambiguous.
  uint32_t first_part = 0;  // Where AnswerTable::member_parts has one for each of `members`.
};

enum class AnswerListsId : uint32_t { kEmpty = 0 };

// Half a cache line. Strings and lists are the AnswerTable's.
struct Answer {
  uint64_t offset = 0;
  TypeId type = TypeId::kVoid;  // Canonical.
  TypeId member_type = TypeId::kVoid;
  StringId member = StringId::kEmpty;
  StringId variable = StringId::kEmpty;
  AnswerListsId lists = AnswerListsId::kEmpty;
  uint16_t width = 0;
  Outcome outcome : 4 = Outcome::kOk;
  MemoryKind kind : 4 = MemoryKind::kNone;
  Evidence evidence : 4 = Evidence::kNone;
  AccessMode access : 3 = AccessMode::kNone;
  bool is_capped : 1 = false;  // It is ambiguous because the analysis reached one of its limits.
};

// Describes 64 bytes of code with two bits for each. An instruction starts where either is set:
//   answered alone   it accesses memory, and has a row in AnswerTable::by_access
//   rowless alone    it does not
//   both             it is a jump that the CPU runs as one with the access before it
struct [[gnu::packed, gnu::aligned(4)]] CodeGranule {
  uint64_t answered = 0;
  uint64_t rowless = 0;
  uint32_t accesses_before = 0;

  uint64_t instructions() const { return answered | rowless; }
  uint64_t accesses() const { return answered & ~rowless; }
  uint64_t fused() const { return answered & rowless; }
};

// What the instructions that can have run before this one agree on.
struct [[gnu::packed, gnu::aligned(4)]] JoinAnswer {
  Address address = 0;
  AnswerId answer{};
};

// A stretch of code that has granules.
struct CodeRegion {
  AddressRange range;
  uint64_t first_granule = 0;
};

// Immutable, and so thread-safe.
struct AnswerTable {
  // Stands for one byte of code. The mask is 0 for an address outside all regions.
  struct Bit {
    uint64_t granule = 0;
    uint64_t mask = 0;
  };
  static Bit BitOf(std::span<const CodeRegion> regions, Address address);

  Table<CodeRegion> regions;
  Table<CodeGranule> granules;
  ColdTable<uint64_t> joins;  // For each granule, the instructions that IsJoin.
  Table<AnswerId> by_access;  // For each instruction that accesses memory, in address order.
  Table<Answer> answers;
  Table<AnswerLists> answer_lists;
  Table<uint32_t> list_starts;
  Table<StringId> list_items;
  Table<MemberPart> member_parts;
  ColdTable<JoinAnswer> join_answers;  // By address, for the joins that an access leads to.
  Table<uint64_t> capped_accesses;  // Exactly one number: the rows of `by_access` that are capped.
  StringTable strings;

  const Answer& operator[](AnswerId id) const { return answers[Raw(id)]; }
  const AnswerLists& operator[](AnswerListsId id) const { return answer_lists[Raw(id)]; }
  std::span<const StringId> operator[](ListId id) const {
    return list_items.subspan(list_starts[Raw(id)],
                              list_starts[Raw(id) + 1] - list_starts[Raw(id)]);
  }
  std::span<const MemberPart> PartsOf(const AnswerLists& lists) const {
    return member_parts.subspan(lists.first_part, (*this)[lists.members].size());
  }

  // In constant time. Where no instruction starts, the outcome is kNotInstruction.
  AnswerId Find(Address address) const;

  // The same, but a fused jump has its compare's answer, since that is where a CPU samples the
  // pair.
  AnswerId FindSampled(Address address) const;
  void FindSampled(std::span<const Address> addresses, std::span<AnswerId> ids) const;
  bool IsFused(Address address) const;
  // The position in `by_access` of what FindSampled gives, if that is an access.
  std::optional<size_t> RowOf(Address address) const;

  // The compare of a fused jump. Any other address stands for itself.
  Address AccessOf(Address sample) const;

  // Whether an instruction can run after another than the one before it.
  bool IsJoin(Address address) const;

  static void VisitTables(auto& self, auto visit) {
    visit(self.regions, self.granules, self.joins, self.by_access, self.answers, self.answer_lists,
          self.list_starts, self.list_items, self.member_parts, self.join_answers,
          self.capped_accesses, self.strings.text);
  }

 private:
  const AnswerId& SampledAt(Bit bit) const;
};

}  // namespace typesight
