#include "core/flow/choice/memory_kind.h"

#include <string_view>

namespace typesight {
namespace {

MemoryKind KindOfStatic(const FunctionContext& context, Address address) {
  const Image& image = context.image();
  const Section* section = image.SectionAt(address);
  if (section == nullptr) return MemoryKind::kNone;
  if (section->kind == SectionKind::kGot) return MemoryKind::kGot;
  const Symbol* symbol = image.SymbolAt(address);
  const SymbolRole role =
      symbol != nullptr ? RoleOfSymbol(image.names[symbol->name]) : SymbolRole::kNone;
  if (role == SymbolRole::kVtable || role == SymbolRole::kVtableList) return MemoryKind::kVtable;
  // Without debug information, a constant variable looks the same as a literal.
  const bool is_compilers_own =
      symbol == nullptr || symbol->size == 0 || role == SymbolRole::kCompilerConstant;
  return section->kind == SectionKind::kReadOnly && context.is_described() && is_compilers_own
             ? MemoryKind::kLiteral
             : MemoryKind::kNone;
}

}  // namespace

MemoryKind KindOfUntypedMemory(const Access& access) {
  const Value address = access.operands.address;
  if (address.node == NodeId::kFrame) {
    const FrameRange slot = {address.offset, address.Plus(access.operation.width).offset};
    return access.context.is_described() && access.uses.IsSpillSlot(slot) ? MemoryKind::kSpill
                                                                          : MemoryKind::kNone;
  }
  MemoryKind kind = MemoryKind::kNone;
  access.views.ForEach(address, [&](const View& view) {
    if (view.is_disputed || kind != MemoryKind::kNone) return;
    if (view.space == Space::kVtable) kind = MemoryKind::kVtable;
    if (view.space == Space::kImage) kind = KindOfStatic(access.context, view.offset);
    if (kind == MemoryKind::kGot && !view.strides.empty()) kind = MemoryKind::kNone;
  });
  return kind;
}

}  // namespace typesight
