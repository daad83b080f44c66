#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/cpu.h"
#include "core/dwarf/die.h"
#include "core/dwarf/qualifier.h"
#include "core/dwarf/record_digests.h"
#include "core/flow/languages/language.h"
#include "core/program/debug_info.h"
#include "core/types/type_collector.h"

namespace typesight {

// Reads type DIEs into a TypeCollector, which keeps one of each by their content. Most units repeat
// what their headers declare, so a record is not read again if it is known to be an earlier one.
class TypeReader {
 public:
  TypeReader(TypeCollector& types, Cpu cpu);

  // `dies` are the bytes from `unit` to its end, or empty if those are not known.
  void BeginUnit(Dwarf_Die unit, Bytes dies, const Language& language);

  // Returns the named records whose definitions were seen since the last call.
  std::vector<TypeId> TakeDefinitions();

  // Must be called before the Dwarf is closed.
  void ForgetDies();

  // The type that a variable's DW_AT_type names.
  TypeId TypeOf(Attributes& attributes) { return Target(attributes, Reach::kThroughPointers); }

  // The function type of a subprogram.
  TypeId PrototypeOf(Dwarf_Die& subprogram);

  // Shown each record and typedef that the unit declares, also those that no variable leads to.
  void NoteDefinition(Dwarf_Die& die);

 private:
  // How far named records are read as definitions. Beyond that they become declarations.
  enum class Reach : uint8_t { kThroughPointers, kUntilPointer, kNone };

  TypeId Target(Attributes& attributes, Reach reach, unsigned name = DW_AT_type);
  TypeId Read(Dwarf_Die& die, Reach reach);
  TypeId ReadUncached(Dwarf_Die& die, Reach reach);
  TypeId ReadArray(Dwarf_Die& die, Attributes& attributes, Reach reach);
  TypeId ReadRecord(Dwarf_Die& die, Attributes& attributes, Reach reach);
  std::optional<uint64_t> IdentityOf(Dwarf_Die& die, Attributes& attributes, const Type& record,
                                     const std::string& name);
  TypeId DefineRecord(Dwarf_Die& die, Type record, const std::string& name);
  std::optional<Member> ReadField(Dwarf_Die& die, MemberRole role);
  void ReadVariants(Dwarf_Die& part, std::vector<Member>& members);
  void ReadMethod(Dwarf_Die& die, Type& record, std::vector<Member>& members);
  void ReadParameters(Dwarf_Die& die, Type& function, std::vector<Member>& parameters,
                      int depth = 0);
  bool IsRawStorage(TypeId id) const;
  void NameAfterTypedef(Dwarf_Die& alias, Attributes& attributes);

  Type Blank(Dwarf_Die& die, TypeKind kind) const;
  std::string QualifiedName(Dwarf_Die& die, std::string_view keyword, std::string_view name);
  std::string OmittedArguments(Dwarf_Die& die, std::string_view name);

  TypeCollector& types_;
  const Cpu cpu_;
  Dwarf* dwarf_ = nullptr;
  const Language* language_ = nullptr;
  int depth_ = 0;
  Qualifier qualifier_;
  absl::flat_hash_map<uintptr_t, TypeId> by_die_;
  absl::flat_hash_map<uint64_t, TypeId> by_identity_;
  RecordDigests digests_;
  absl::flat_hash_map<void*, Dwarf_Die> typedef_of_unnamed_;
  std::vector<Dwarf_Die> pending_definitions_;
  std::vector<TypeId> unit_definitions_;
};

}  // namespace typesight
