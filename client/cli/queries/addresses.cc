#include "client/cli/queries/addresses.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/cli/queries/address_list.h"
#include "client/cli/session/terminal.h"
#include "client/render/json.h"
#include "client/render/words.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"

namespace typesight {
namespace {

constexpr size_t kBatchBytes = 8 << 20;
constexpr size_t kLongestEcho = 200;
constexpr size_t kNamesPerCall = 100'000;

// Cuts standard input into runs of whole lines.
class LineReader {
 public:
  explicit LineReader(bool stop_at_pause) : stop_at_pause_(stop_at_pause) {}

  // Empty at the end.
  absl::StatusOr<std::string> Next() {
    while (!ended_ && text_.size() < kBatchBytes && !(stop_at_pause_ && Paused())) {
      RETURN_IF_ERROR(ReadSome());
    }
    const size_t length = ended_ ? text_.size() : WholeLines();
    if (length == 0 && !ended_) {
      return absl::InvalidArgumentError(
          "standard input has a line of over 8 MiB: it is not a list of addresses");
    }
    std::string lines = std::exchange(text_, text_.substr(length));
    lines.resize(length);
    return lines;
  }

 private:
  // A last "\r" may be half of a line end.
  size_t WholeLines() const {
    return text_.find_last_of("\r\n", text_.size() - (text_.ends_with('\r') ? 2 : 1)) + 1;
  }

  bool Paused() const {
    constexpr int kPauseMs = 2;
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    return text_.ends_with('\n') && poll(&input, 1, kPauseMs) == 0;
  }

  absl::Status ReadSome() {
    char block[1 << 16];
    const ssize_t count = read(STDIN_FILENO, block, sizeof(block));
    if (count < 0) {
      return errno == EINTR ? absl::OkStatus()
                            : absl::ErrnoToStatus(errno, "cannot read standard input");
    }
    if (std::find(block, block + count, '\0') != block + count) {
      return absl::InvalidArgumentError(
          "standard input has NUL bytes: it is UTF-16, or not text.\n  try: iconv -f UTF-16 -t "
          "UTF-8");
    }
    text_.append(block, count);
    ended_ = count == 0;
    return absl::OkStatus();
  }

  bool stop_at_pause_;
  bool ended_ = false;
  std::string text_;
};

using SymbolAddresses = absl::flat_hash_map<std::string_view, std::vector<uint64_t>>;

// Holds only the symbols that the binary has.
absl::StatusOr<SymbolAddresses> LookUpSymbols(const Client& client, const Target& target,
                                              const std::vector<AddressEntry>& entries) {
  std::vector<std::string_view> names;
  absl::flat_hash_set<std::string_view> seen;
  for (const AddressEntry& entry : entries) {
    if (!entry.symbol.empty() && seen.insert(entry.symbol).second) names.push_back(entry.symbol);
  }
  SymbolAddresses symbols;
  for (size_t first = 0; first < names.size() && target.is_ready(); first += kNamesPerCall) {
    const auto part =
        std::span(names).subspan(first, std::min(kNamesPerCall, names.size() - first));
    auto request = target.NewRequest<v1::FindSymbolsRequest>();
    for (const std::string_view name : part) request.add_names(std::string(name));
    ASSIGN_OR_RETURN(const auto reply, client.Ask<v1::FindSymbolsResponse>(request));
    for (size_t n = 0; n < std::min<size_t>(part.size(), reply.symbols_size()); ++n) {
      const auto& addresses = reply.symbols(n).addresses();
      if (!addresses.empty()) symbols[part[n]].assign(addresses.begin(), addresses.end());
    }
  }
  return symbols;
}

absl::StatusOr<uint64_t> AddressOf(const AddressEntry& entry, const SymbolAddresses& symbols) {
  if (entry.problem != nullptr) return absl::InvalidArgumentError(entry.problem);
  const auto symbol = entry.symbol.empty() ? symbols.end() : symbols.find(entry.symbol);
  if (symbol == symbols.end()) {
    if (entry.number) return *entry.number;
    return absl::NotFoundError(
        "no symbol has this name: write it as `nm` does, or give a hex address");
  }
  if (symbol->second.size() > 1) {
    return absl::InvalidArgumentError(
        fmt::format("{} symbols have this name: use an address ({:#x})", symbol->second.size(),
                    fmt::join(symbol->second, ", ")));
  }
  return symbol->second.front() + entry.offset;
}

absl::StatusOr<AddressBatch> MakeBatch(const Client& client, const Target& target,
                                       const std::vector<AddressEntry>& entries) {
  ASSIGN_OR_RETURN(const SymbolAddresses symbols, LookUpSymbols(client, target, entries));
  AddressBatch batch{.group = target.NewRequest<v1::AddressGroup>()};
  batch.group.mutable_addresses()->Reserve(entries.size());
  for (const AddressEntry& entry : entries) {
    const absl::StatusOr<uint64_t> address = AddressOf(entry, symbols);
    if (address.ok()) {
      batch.group.add_addresses(*address);
      continue;
    }
    const bool cannot_know = !target.is_ready() && absl::IsNotFound(address.status());
    batch.bad.push_back(
        {.position = static_cast<size_t>(batch.group.addresses_size()),
         .text = std::string(entry.text.substr(0, kLongestEcho)),
         .line = entry.line,
         .outcome = cannot_know ? v1::OUTCOME_UNKNOWN_BINARY : v1::OUTCOME_BAD_ADDRESS,
         .reason =
             cannot_know ? "the binary is not at hand" : std::string(address.status().message())});
  }
  return batch;
}

}  // namespace

std::string BadAddress::Row(Format format) const {
  if (format == Format::kText) {
    const std::string where = line == 0 ? "" : fmt::format(" line {}:", line);
    return fmt::format("{}  {}{} {}\n", Printable(text),
                       StandardPainter()(Style::kProblem, fmt::format("({})", Word(outcome))),
                       where, reason);
  }
  JsonObject json;
  json.Add("address", text).Add("status", Word(outcome));
  if (line != 0) json.Add("line", line);
  return json.Add("error", reason).Line();
}

absl::Status AddressBatch::ForEach(absl::FunctionRef<absl::Status(size_t)> on_good,
                                   absl::FunctionRef<void(const BadAddress&)> on_bad) const {
  size_t next = 0;
  const auto good_up_to = [&](size_t end) {
    for (; next < end; ++next) RETURN_IF_ERROR(on_good(next));
    return absl::OkStatus();
  };
  for (const BadAddress& entry : bad) {
    RETURN_IF_ERROR(good_up_to(entry.position));
    on_bad(entry);
  }
  return good_up_to(group.addresses_size());
}

absl::Status ForEachAddressBatch(const QueryOptions& options, const Session& session,
                                 const Target& target,
                                 absl::FunctionRef<absl::Status(const AddressBatch&)> answer) {
  const auto answer_entries = [&](const std::vector<AddressEntry>& entries) -> absl::Status {
    if (entries.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const AddressBatch batch, MakeBatch(session.client(), target, entries));
    RETURN_IF_ERROR(answer(batch));
    return FlushOutput();
  };
  if (!options.addresses.empty() && options.addresses != std::vector<std::string>{"-"}) {
    std::vector<AddressEntry> entries;
    entries.reserve(options.addresses.size());
    for (const std::string& argument : options.addresses) {
      entries.push_back(ParseAddress(argument).value_or(
          AddressEntry{.text = argument, .problem = "there is no address in it"}));
    }
    return answer_entries(entries);
  }
  const bool is_typed = isatty(STDIN_FILENO) != 0;
  if (is_typed) Warn("reading addresses, one a line. End with Ctrl-D.");
  // Text is aligned within a batch, so a pause must not change it.
  LineReader reader(is_typed || options.format == Format::kJsonLines);
  for (uint64_t line = 0;;) {
    ASSIGN_OR_RETURN(const std::string lines, reader.Next());
    if (lines.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(answer_entries(ParseAddressLines(lines, line)));
  }
}

absl::Status PrintForEachAddress(
    const QueryOptions& options,
    absl::FunctionRef<absl::StatusOr<std::string>(const Client&, const Target&, uint64_t)> answer) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const Target target, session->Require(options.target));
  bool is_first = true;
  const auto print = [&](const std::string& block) {
    if (!std::exchange(is_first, false) && options.format == Format::kText) Print("\n");
    Print(block);
  };
  return ForEachAddressBatch(options, *session, target, [&](const AddressBatch& batch) {
    return batch.ForEach(
        [&](size_t n) -> absl::Status {
          ASSIGN_OR_RETURN(const std::string block,
                           answer(session->client(), target, batch.group.addresses(n)));
          print(block);
          return absl::OkStatus();
        },
        [&](const BadAddress& bad) { print(bad.Row(options.format)); });
  });
}

}  // namespace typesight
