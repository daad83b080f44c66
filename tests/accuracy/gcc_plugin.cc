// GCC plugin: records which struct member each emitted instruction accesses.
//
// It reads the source-level expression that GCC keeps on every memory operand and changes no code.
// Records go to the section .yardstick, each an 8-byte address and tab-separated fields:
//   end of the instruction, "A" record written exact same_bytes outer   (Access in truth.py)
//   0, "H" record field held     held is a record, or "bytes" for an array of integers
//   0, "H" union |field union    the field is an arm of that union
//   0, "H" typedef "" record     as if it were an unnamed member
#define INCLUDE_SET
#define INCLUDE_STRING
// clang-format off: GCC's headers depend on this order.
#include "gcc-plugin.h"
#include "tree.h"
#include "rtl.h"
#include "memmodel.h"
#include "emit-rtl.h"
#include "rtl-iter.h"
#include "target.h"
#include "output.h"
// clang-format on

int plugin_is_GPL_compatible;

namespace {

using Names = std::set<std::string>;

Names holdings;
std::set<unsigned> noted_types, noted_functions;
void (*chained_hook)(FILE*, rtx_insn*, rtx*, int);

std::string FieldName(tree field) {
  if (!DECL_NAME(field)) return "";
  std::string name = IDENTIFIER_POINTER(DECL_NAME(field));
  return name.rfind("_vptr", 0) == 0 ? "_vptr" : name;
}

std::string RecordName(tree type) {
  tree name = TYPE_NAME(TYPE_MAIN_VARIANT(type));
  if (name && TREE_CODE(name) == TYPE_DECL) name = DECL_NAME(name);
  if (name && !IDENTIFIER_ANON_P(name)) return IDENTIFIER_POINTER(name);
  std::string by_fields = "{";  // An unnamed record goes by its fields.
  for (tree f = TYPE_FIELDS(type); f; f = DECL_CHAIN(f))
    if (TREE_CODE(f) == FIELD_DECL) by_fields += FieldName(f) + ";";
  return by_fields + "}";
}

bool IsRecord(tree type) { return RECORD_OR_UNION_TYPE_P(type); }

tree ElementOf(tree type) {
  while (TREE_CODE(type) == ARRAY_TYPE) type = TREE_TYPE(type);
  return type;
}

bool HasFixedPosition(tree field) {
  return DECL_FIELD_OFFSET(field) && tree_fits_shwi_p(DECL_FIELD_OFFSET(field));
}

// Collects the names of all fields of `type` that overlap `size` bytes at `offset`. Only bit-fields
// count beyond the first byte. `holder` is the name of the field whose type this is.
void Cover(tree type, long offset, long size, const std::string& holder, Names& leaves,
           Names& outer) {
  tree element = ElementOf(type);
  if (!IsRecord(element)) {
    if (!holder.empty()) leaves.insert(holder);
    return;
  }
  if (!holder.empty()) outer.insert(holder);
  if (long stride = int_size_in_bytes(element); element != type && stride > 0) offset %= stride;
  for (tree f = TYPE_FIELDS(element); f; f = DECL_CHAIN(f)) {
    if (TREE_CODE(f) != FIELD_DECL || !HasFixedPosition(f)) continue;
    long first = int_bit_position(f);
    bool sized = DECL_SIZE(f) && tree_fits_shwi_p(DECL_SIZE(f));
    bool open_ended = TREE_CODE(TREE_TYPE(f)) == ARRAY_TYPE && !DECL_CHAIN(f);
    long end = sized && !open_ended ? first + tree_to_shwi(DECL_SIZE(f)) : LONG_MAX;
    long reach = DECL_BIT_FIELD_TYPE(f) ? size : 1;
    if (first < (offset + reach) * 8 && offset * 8 < end) {
      Cover(TREE_TYPE(f), offset - first / 8, size, FieldName(f), leaves, outer);
    }
  }
}

std::string Join(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  return text;
}

void Hold(const std::string& record, const std::string& field, const std::string& held) {
  holdings.insert("H\\t" + record + "\\t" + field + "\\t" + held);
}

// Notes that the fields of `type`, seen through unnamed members, are arms of the union `whole`.
void NoteArms(tree type, const std::string& whole) {
  for (tree f = TYPE_FIELDS(type); f; f = DECL_CHAIN(f)) {
    if (TREE_CODE(f) != FIELD_DECL) continue;
    if (DECL_NAME(f))
      Hold(whole, "|" + FieldName(f), whole);
    else if (IsRecord(TREE_TYPE(f)))
      NoteArms(TREE_TYPE(f), whole);
  }
}

// Notes the "H" records of a type and of every type that it leads to.
void NoteType(tree type) {
  while (POINTER_TYPE_P(type) || TREE_CODE(type) == ARRAY_TYPE) type = TREE_TYPE(type);
  if (!IsRecord(type) || !COMPLETE_TYPE_P(type)) return;
  for (tree alias = type; alias && typedef_variant_p(alias);
       alias = DECL_ORIGINAL_TYPE(TYPE_NAME(alias))) {
    Hold(FieldName(TYPE_NAME(alias)), "", RecordName(type));
  }
  if (!noted_types.insert(TYPE_UID(TYPE_MAIN_VARIANT(type))).second) return;
  for (tree f = TYPE_FIELDS(type); f; f = DECL_CHAIN(f)) {
    if (TREE_CODE(f) != FIELD_DECL) continue;
    NoteType(TREE_TYPE(f));
    tree element = ElementOf(TREE_TYPE(f));
    if (IsRecord(element)) Hold(RecordName(type), FieldName(f), RecordName(element));
    if (element != TREE_TYPE(f) && INTEGRAL_TYPE_P(element)) {
      Hold(RecordName(type), FieldName(f), "bytes");
    }
  }
  if (TREE_CODE(type) == UNION_TYPE) NoteArms(type, RecordName(type));
}

void NoteVariables(tree block) {
  for (; block; block = BLOCK_CHAIN(block)) {
    for (tree v = BLOCK_VARS(block); v; v = DECL_CHAIN(v))
      if (TREE_TYPE(v)) NoteType(TREE_TYPE(v));
    NoteVariables(BLOCK_SUBBLOCKS(block));
  }
}

// The "A" record of a memory operand, or "" where the compiler knows of no member.
std::string Describe(const_rtx mem) {
  tree expr = MEM_EXPR(mem);
  HOST_WIDE_INT within = 0, size = 1;
  if (!expr || !MEM_OFFSET_KNOWN_P(mem) || !MEM_OFFSET(mem).is_constant(&within) || within < 0) {
    return "";
  }
  if (MEM_SIZE_KNOWN_P(mem)) MEM_SIZE(mem).is_constant(&size);

  std::string written, last;
  tree record = NULL_TREE;
  long offset = within;
  for (tree part = expr; handled_component_p(part); part = TREE_OPERAND(part, 0)) {
    if (TREE_CODE(part) == ARRAY_REF) continue;  // Every element has the same names.
    if (TREE_CODE(part) != COMPONENT_REF) return "";
    tree field = TREE_OPERAND(part, 1);
    if (!HasFixedPosition(field)) return "";
    std::string name = FieldName(field);
    if (!record) last = name;
    if (!name.empty()) written.insert(0, written.empty() ? name : name + ".");
    offset += int_byte_position(field);
    record = DECL_CONTEXT(field);
  }
  long extent = int_size_in_bytes(TREE_TYPE(expr));
  if (!record || (extent >= 0 && within >= extent)) return "";

  Names exact, same_bytes, outer;
  Cover(TREE_TYPE(expr), within, size, last, exact, outer);
  Cover(record, offset, size, "", same_bytes, outer);
  if (exact.empty()) return "";
  NoteType(record);
  return "A\\t" + RecordName(record) + "\\t" + written + "\\t" + Join(exact) + "\\t" +
         Join(same_bytes) + "\\t" + Join(outer);
}

// The instruction's memory operand, or null unless there is exactly one.
const_rtx OnlyOperand(rtx_insn* insn) {
  const_rtx found = nullptr, callee = nullptr;
  subrtx_iterator::array_type stack;
  FOR_EACH_SUBRTX(it, stack, PATTERN(insn), NONCONST) {
    if (GET_CODE(*it) == CALL) callee = XEXP(*it, 0);
    if (!MEM_P(*it) || *it == callee) continue;
    if (found && !rtx_equal_p(found, *it)) return nullptr;
    if (!found) found = *it;
  }
  return found;
}

void Emit(FILE* out, const char* address, const std::string& text) {
  // The "?" flag drops the record together with a discarded inline function.
  fprintf(
      out,
      "\t.pushsection .yardstick,\"?\",%%progbits\n\t.quad %s\n\t.string \"%s\"\n\t.popsection\n",
      address, text.c_str());
}

void AfterInstruction(FILE* out, rtx_insn* insn, rtx* operands, int count) {
  if (chained_hook) chained_hook(out, insn, operands, count);
  if (noted_functions.insert(DECL_UID(current_function_decl)).second) {
    for (tree p = DECL_ARGUMENTS(current_function_decl); p; p = DECL_CHAIN(p)) {
      NoteType(TREE_TYPE(p));
    }
    if (tree body = DECL_INITIAL(current_function_decl); body && TREE_CODE(body) == BLOCK) {
      NoteVariables(body);
    }
  }
  const_rtx mem = asm_noperands(PATTERN(insn)) < 0 ? OnlyOperand(insn) : nullptr;
  std::string text = mem ? Describe(mem) : "";
  if (text.empty()) return;
  fputs("7777:\n", out);
  Emit(out, "7777b", text);
}

void OnType(void* type, void*) {
  if (type && TYPE_P(static_cast<tree>(type))) NoteType(static_cast<tree>(type));
}

void OnUnitStart(void*, void*) {
  chained_hook = targetm.asm_out.final_postscan_insn;
  targetm.asm_out.final_postscan_insn = AfterInstruction;
}

void OnUnitEnd(void*, void*) {
  if (!asm_out_file) return;
  fputs("\t.pushsection .text\n", asm_out_file);
  for (const std::string& text : holdings) Emit(asm_out_file, "0", text);
  fputs("\t.popsection\n", asm_out_file);
}

}  // namespace

int plugin_init(plugin_name_args* info, plugin_gcc_version*) {
  register_callback(info->base_name, PLUGIN_START_UNIT, OnUnitStart, nullptr);
  register_callback(info->base_name, PLUGIN_FINISH_TYPE, OnType, nullptr);
  register_callback(info->base_name, PLUGIN_FINISH_UNIT, OnUnitEnd, nullptr);
  return 0;
}
