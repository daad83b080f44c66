#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/layout.h"
#include "core/base/status_macros.h"

namespace typesight {

absl::Status RunType(const QueryOptions& options, const std::vector<std::string>& names,
                     uint32_t line_size) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const Target target, session->Require(options.target));
  std::string_view separator;
  for (size_t n = 0; n < names.size(); ++n) {
    // The shell makes two words of an unquoted "struct node".
    std::string name = names[n];
    const bool is_keyword = name == "struct" || name == "union" || name == "enum";
    if (is_keyword && n + 1 < names.size()) name += " " + names[++n];

    auto request = target.NewRequest<v1::GetTypeRequest>();
    request.set_name(name);
    ASSIGN_OR_RETURN(const auto reply, session->client().Ask<v1::GetTypeResponse>(request));
    for (const v1::TypeLayout& layout : reply.layouts()) {
      if (options.format == Format::kText) Print(std::exchange(separator, "\n"));
      Print(options.format == Format::kText ? LayoutText(layout, line_size, StandardPainter())
                                            : LayoutJson(layout).Line());
    }
  }
  return absl::OkStatus();
}

}  // namespace typesight
