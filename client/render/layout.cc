#include "client/render/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "client/render/answer.h"
#include "client/render/short_names.h"
#include "client/render/words.h"

namespace typesight {
namespace {

using Field = v1::TypeLayout::Field;

Cells FieldCells(const Field& field) {
  const bool in_bits = field.bit_size() != 0;
  const std::string indent(2 * field.depth(), ' ');
  return {in_bits ? fmt::format("{}:{}", field.offset(), field.first_bit())
                  : std::to_string(field.offset()),
          in_bits ? fmt::format(":{}", field.bit_size()) : std::to_string(field.size()),
          {indent + FieldLabel(field), IsUnused(field) ? Style::kProblem : Style::kMember},
          {ShortName(field.type()), Style::kType}};
}

std::string Headline(const v1::TypeLayout& layout, uint32_t line_size, const Painter& paint) {
  const uint64_t size = layout.type().size();
  std::string text =
      fmt::format("{}: {}, aligned to {}", paint(Style::kHeading, ShortName(layout.type().name())),
                  Counted(size, "byte"), layout.alignment());
  if (size > line_size) text += ", " + Counted((size + line_size - 1) / line_size, "cache line");
  uint64_t unused = 0;
  for (const Field& field : layout.fields()) {
    if (IsUnused(field) && field.depth() == 0) unused += field.size();
  }
  if (unused != 0) text += fmt::format(", {} unused", Counted(unused, "byte"));
  return text + "\n";
}

// Where a type's name takes that of a variable: in `char[4]`, `int (*)(long)` or `int *`.
size_t PlaceOfName(std::string_view type) {
  int depth = 0;
  for (size_t at = 0; at < type.size(); ++at) {
    depth += type[at] == '<' ? 1 : type[at] == '>' ? -1 : 0;
    const bool closes_declarator =
        type[at] == ')' && !type.substr(0, at).ends_with("(anonymous namespace");
    if (depth == 0 && (type[at] == '[' || closes_declarator)) return at;
  }
  return type.size();
}

std::string Declaration(const Field& field) {
  std::string type = ShortName(field.type());
  if (field.name().empty() || type.find("(anonymous)") != std::string::npos) {
    return fmt::format("/* {}: {}, as it is */", FieldLabel(field), type);
  }
  const size_t at = PlaceOfName(type);
  const bool follows_star = at > 0 && (type[at - 1] == '*' || type[at - 1] == '&');
  type.insert(at, (follows_star ? "" : " ") + field.name());
  return field.bit_size() == 0 ? type + ";" : fmt::format("{} : {};", type, field.bit_size());
}

}  // namespace

bool IsUnused(const Field& field) {
  return field.role() == v1::TypeLayout::ROLE_HOLE || field.role() == v1::TypeLayout::ROLE_PADDING;
}

std::string FieldLabel(const Field& field) {
  if (!field.name().empty()) return field.name();
  return fmt::format("({})",
                     field.role() == v1::TypeLayout::ROLE_MEMBER ? "unnamed" : Word(field.role()));
}

std::string LayoutText(const v1::TypeLayout& layout, uint32_t line_size, const Painter& paint,
                       const ExtraColumns& extra) {
  std::string headline = Headline(layout, line_size, paint);
  if (layout.fields().empty()) return headline;

  TextTable table("rrll" + extra.alignments);
  table.AddHeading(Cells{"OFFSET", "SIZE", "MEMBER", "TYPE"} + extra.headings);
  uint64_t line = 0;
  for (int n = 0; n < layout.fields_size(); ++n) {
    const Field& field = layout.fields(n);
    if (field.offset() / line_size > line) {
      line = field.offset() / line_size;
      table.Add(
          {"",
           "",
           {fmt::format("-- cache line {}, from {} --", line, line * line_size), Style::kDim}});
    }
    table.Add(extra.cells.empty() ? FieldCells(field) : FieldCells(field) + extra.cells[n]);
  }
  return headline + table.Render(paint, "  ");
}

std::vector<std::string> Declarations(const v1::TypeLayout& layout,
                                      std::span<const std::string> aligned, uint32_t line_size) {
  std::vector<std::string> lines;
  for (const Field& field : layout.fields()) {
    if (field.depth() != 0 || field.role() != v1::TypeLayout::ROLE_MEMBER) continue;
    const bool starts_line =
        std::ranges::count(aligned, field.name()) != 0 && field.offset() % line_size == 0;
    lines.push_back((starts_line ? fmt::format("alignas({}) ", line_size) : "") +
                    Declaration(field));
  }
  return lines;
}

JsonObject FieldJson(const Field& field) {
  JsonObject json;
  json.Add("role", Word(field.role()))
      .AddUnlessEmpty("name", field.name())
      .AddUnlessEmpty("type", field.type())
      .Add("offset", field.offset())
      .Add("size", field.size());
  if (field.bit_size() != 0) {
    json.Add("first_bit", field.first_bit()).Add("bit_size", field.bit_size());
  }
  if (field.depth() != 0) json.Add("depth", field.depth());
  return json;
}

JsonObject LayoutJson(const v1::TypeLayout& layout) {
  JsonObject json;
  json.Add("type", layout.type().name())
      .Add("size", layout.type().size())
      .Add("alignment", layout.alignment())
      .Add("layout_hash", LayoutHash(layout.type()))
      .Add("is_union", layout.is_union())
      .Add("fields", JsonList(layout.fields(), FieldJson));
  return json;
}

}  // namespace typesight
