#include "server/daemon/rpc/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/base/status_macros.h"
#include "core/base/table.h"
#include "core/base/typed_text.h"
#include "proto/checksum.h"

namespace typesight {
namespace {

constexpr std::array<std::string_view, 3> kRightNames = {"query", "upload", "delete"};

// A bit for each right that is named, or 0 if any word is not one.
uint32_t ParseRights(std::span<const std::string> words) {
  uint32_t rights = 0;
  for (const std::string& word : words) {
    const auto* name = std::ranges::find(kRightNames, absl::AsciiStrToLower(word));
    if (name == kRightNames.end()) return 0;
    rights |= 1U << (name - kRightNames.begin());
  }
  return rights;
}

// Only ASCII can be sent in a header, and quotes would have to be sent too.
bool IsToken(const std::string& word) {
  return std::ranges::all_of(word, absl::ascii_isgraph) && word.front() != '"' &&
         word.front() != '\'';
}

}  // namespace

absl::Status Tokens::Reload() {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file_));
  RightsByHash tokens;
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    std::vector<std::string> words = absl::StrSplit(std::string(Trim(TakeLine(rest))),
                                                    absl::ByAnyChar(" \t,"), absl::SkipEmpty());
    words.erase(std::ranges::find_if(words, [](const auto& word) { return word.starts_with('#'); }),
                words.end());
    if (words.empty()) continue;
    const uint32_t rights = ParseRights(std::span(words).subspan(1));
    if (rights == 0 || !IsToken(words.front())) {
      return absl::InvalidArgumentError(
          fmt::format("{}, line {}: expected a token, in ASCII and without quotes, and then some "
                      "of query,upload,delete",
                      file_.string(), number));
    }
    tokens[Sha256::Of(words.front())] |= rights;
  }
  const std::lock_guard lock(mutex_);
  rights_ = std::move(tokens);
  return absl::OkStatus();
}

absl::StatusOr<Caller> Tokens::Check(std::string_view authorization, Right right) const {
  const absl::string_view header(authorization.data(), authorization.size());
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError("the daemon wants a token: 'authorization: Bearer TOKEN'");
  }
  const std::string hash =
      Sha256::Of(std::string(absl::StripAsciiWhitespace(header.substr(kScheme.size()))));
  const std::shared_lock lock(mutex_);
  const auto found = rights_.find(hash);
  if (found == rights_.end()) return absl::UnauthenticatedError("the token is not known");
  if ((found->second & (1U << Raw(right))) != 0) return Caller{HashText(hash), /*has_token=*/true};
  return absl::PermissionDeniedError(
      fmt::format("the token lacks the right to {}", kRightNames[Raw(right)]));
}

}  // namespace typesight
