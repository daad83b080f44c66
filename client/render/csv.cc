#include "client/render/csv.h"

#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "client/render/text.h"

namespace typesight {
namespace {

std::string CsvField(std::string_view field) {
  std::string text = Printable(field);
  const size_t start = text.find_first_not_of(' ');
  const bool is_number =
      text.find_first_not_of("0123456789.", 1) == std::string::npos && text.starts_with('-');
  if (start != std::string::npos && text.find_first_of("=+-@") == start && !is_number) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
}

}  // namespace

std::string CsvLine(const std::vector<std::string>& fields) {
  std::vector<std::string> quoted;
  quoted.reserve(fields.size());
  for (const std::string& field : fields) quoted.push_back(CsvField(field));
  return fmt::format("{}\n", fmt::join(quoted, ","));
}

}  // namespace typesight
