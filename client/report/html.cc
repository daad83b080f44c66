#include "client/report/html.h"

#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "client/render/text.h"

namespace typesight {
namespace {

constexpr std::string_view kPageStyle =
#include "client/report/page.css.inc"
    ;
constexpr std::string_view kPageScript =
#include "client/report/page.js.inc"
    ;

constexpr size_t kRowsUnfolded = 12;

}  // namespace

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string Code(std::string_view name) {
  return fmt::format("<code>{}</code>", absl::StrReplaceAll(Escaped(name), {{"::", "::<wbr>"},
                                                                            {"&lt;", "&lt;<wbr>"},
                                                                            {".", ".<wbr>"},
                                                                            {"/", "/<wbr>"}}));
}

std::string SortableTable(std::span<const std::string_view> headings,
                          std::span<const std::string> rows) {
  std::string head;
  int numbers = 0;
  for (const std::string_view heading : headings) {
    const bool is_number = heading.starts_with('#');
    if (heading.empty()) continue;
    numbers += is_number ? 1 : 0;
    head += fmt::format("<th{}><button>{}</button></th>", is_number ? " class=number" : "",
                        heading.substr(is_number ? 1 : 0));
  }
  const bool is_folded = rows.size() > kRowsUnfolded;
  return fmt::format(
      "<div "
      "class=scroll><table{} "
      "style='--numbers:{}'><thead><tr>{}</tr></thead><tbody>\n{}\n</tbody></table>{}</div>\n",
      is_folded ? " class=folded" : "", numbers, head, fmt::join(rows, "\n"),
      is_folded ? fmt::format("<button class=more>Show {}</button>",
                              Counted(rows.size() - kRowsUnfolded, "more row"))
                : "");
}

std::string NumberCell(uint64_t key, std::string_view html) {
  return fmt::format("<td class=number data-key={}>{}</td>", key, html);
}

std::string Bullets(std::span<const std::string> sentences) {
  std::string items;
  for (const std::string& sentence : sentences) {
    items += fmt::format("<li>{}</li>", Escaped(sentence));
  }
  return items.empty() ? "" : "<ul>" + items + "</ul>\n";
}

std::string Page(std::string_view title, std::string_view body) {
  return fmt::format(
      R"(<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{}</title>
<style>
{}body:not(.searching) .folded tbody tr:nth-child(n+{}) {{ display: none; }}
</style>
<main>
{}</main>
<script>
{}</script>
)",
      Escaped(title), kPageStyle, kRowsUnfolded + 1, body, kPageScript);
}

}  // namespace typesight
