// The flags of every command. CLI11 takes long to compile, so only this file sees it.
#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/cli/fleet/fleet_commands.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"

namespace typesight {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr char kAddressHelp[] =
    "Hex, a symbol, or symbol+0x1c. Without any, they are read from standard input, one a line";

// A flag whose value is one of some words.
template <typename Enum>
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, Enum& value,
                       const std::vector<std::pair<std::string, Enum>>& words,
                       const std::string& help) {
  const auto choose = [&value, words](const std::string& chosen) {
    for (const auto& [word, meaning] : words) {
      if (word == chosen) value = meaning;
    }
  };
  return command.add_option_function<std::string>(flag, choose, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case));
}

void AddServerFlags(CLI::App& command, SessionOptions& options) {
  const auto add_file = [&](const std::string& flag, std::string& path, const std::string& help) {
    return command.add_option(flag, path, help)->type_name("FILE")->group("Daemon");
  };
  command
      .add_option("--server", options.server, "Ask this daemon, and not an index on this machine")
      ->type_name("HOST:PORT")
      ->group("Daemon");
  command.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")
      ->group("Daemon");
  add_file("--tls-ca", options.tls_ca, "Use TLS, and trust this authority");
  CLI::Option* certificate = add_file("--tls-cert", options.tls_cert, "This client's certificate");
  add_file("--tls-key", options.tls_key, "Its private key")->needs(certificate);
  certificate->needs("--tls-key");
  add_file("--token-file", options.token_file,
           "Holds a bearer token. Otherwise TYPESIGHT_TOKEN is used");
}

void AddSessionFlags(CLI::App& command, SessionOptions& options) {
  command
      .add_option("--debug-dir", options.debug_dirs,
                  "A folder laid out like /usr/lib/debug. May be repeated")
      ->type_name("DIR")
      ->allow_extra_args(false);
  AddServerFlags(command, options);
}

void AddFormFlags(CLI::App& command, FormFlags& form) {
  const std::string group = "Addresses (by default, ELF virtual addresses)";
  const std::vector<CLI::Option*> forms = {
      command.add_flag("--file-offsets", form.file_offsets, "They are offsets in the executable"),
      command.add_option("--load-bias", form.load_bias, "They were moved up by this much")
          ->type_name("HEX"),
      command
          .add_option("--mapping", form.mappings,
                      "They lie in this mapping, or line of /proc/PID/maps. May be repeated")
          ->type_name("START-LIMIT@OFFSET")
          ->allow_extra_args(false),
      command
          .add_option("--symbol-at", form.symbol,
                      "They moved with this symbol, such as a kernel's _text or _stext")
          ->type_name("NAME=HEX"),
      command
          .add_option("--section", form.sections,
                      "They lie in a module with this section, or with those of a folder like "
                      "/sys/module/NAME/sections. May be repeated")
          ->type_name("NAME=HEX|DIR")
          ->allow_extra_args(false),
      command
          .add_option("--module-base", form.module_base,
                      "They lie in a module that /proc/modules lists at this address")
          ->type_name("HEX"),
  };
  for (CLI::Option* option : forms) {
    option->group(group);
    for (CLI::Option* other : forms) {
      if (other != option) option->excludes(other);
    }
  }
  AddChoice(command, "--samples", form.meaning,
            {{"exact", v1::SAMPLE_MEANING_EXACT},
             {"return", v1::SAMPLE_MEANING_RETURN_ADDRESS},
             {"skidded", v1::SAMPLE_MEANING_SKIDDED}},
            "Each is the instruction, a return address, or where an interrupt came just after it")
      ->group(group);
}

void AddFormatFlag(CLI::App& command, Format& format) {
  AddChoice(command, "--format", format, {{"text", Format::kText}, {"jsonl", Format::kJsonLines}},
            "Aligned text, or one JSON object a line");
}

void AddLineSizeFlag(CLI::App& command, uint32_t& line_size) {
  command.add_option("--cache-line", line_size, "The bytes in a cache line")
      ->check(CLI::IsMember({32, 64, 128, 256}))
      ->capture_default_str();
}

void AddSkidFlag(CLI::App& command, Skid& skid) {
  AddChoice(command, "--skid", skid,
            {{"auto", Skid::kAsRecorded}, {"on", Skid::kAlways}, {"off", Skid::kNever}},
            "Whether to blame the instruction before each sample. By default, the event's "
            "precision decides");
}

constexpr char kFilterGroup[] = "Filters, which may be repeated";

void AddReportFlags(CLI::App& command, ProfileOptions& options) {
  const auto add_filter = [&](const std::string& flag, std::vector<std::string>& values,
                              const std::string& help) {
    command.add_option(flag, values, help)
        ->type_name("NAME")
        ->allow_extra_args(false)
        ->group(kFilterGroup);
  };
  command
      .add_option("--limit", options.view.limit,
                  "The most types to describe, or rows to list as text")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->capture_default_str();
  add_filter("--type", options.view.types, "Only this type");
  add_filter("--binary", options.binaries, "Only this file name, path or build-id");
  add_filter("--process", options.processes, "Only this process name or id");
  add_filter("--event", options.events, "Only this event. Several are summed");
}

void AddSortFlag(CLI::App& command, std::vector<SortKey>& sort) {
  static const std::map<std::string, SortKey> keys = {{"type", SortKey::kType},
                                                      {"typeoff", SortKey::kTypeOffset},
                                                      {"typecln", SortKey::kTypeCacheLine},
                                                      {"symoff", SortKey::kSymbolOffset},
                                                      {"function", SortKey::kFunction},
                                                      {"sym", SortKey::kFunction},
                                                      {"symbol", SortKey::kFunction},
                                                      {"binary", SortKey::kBinary},
                                                      {"dso", SortKey::kBinary},
                                                      {"process", SortKey::kProcess},
                                                      {"comm", SortKey::kProcess},
                                                      {"owner", SortKey::kOwner},
                                                      {"variable", SortKey::kVariable},
                                                      {"srcline", SortKey::kSourceLine},
                                                      {"caller", SortKey::kCaller}};
  const auto choose = [&sort](const std::vector<std::string>& words) {
    for (const std::string& word : words) sort.push_back(keys.at(word));
  };
  command
      .add_option_function<std::vector<std::string>>(
          "-s,--sort", choose, "A flat table, by these keys with commas between them")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(keys, CLI::ignore_case));
}

// Holds the options that flags are parsed into, and runs the command that was chosen.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "typesight " TYPESIGHT_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "TARGET is an ELF file or a build-id. `typesight COMMAND --help` lists a command's "
        "options.");
    AddQueryCommands();
    AddProfileCommands();
    AddFleetCommands();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      const auto chosen = app_.get_subcommands();
      Warn(std::string(error.what()) + "\n  try: typesight " +
           (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help");
      return kBadUsage;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    absl::Status status = actions_.at(app_.get_subcommands().front())();
    status.Update(FlushOutput());
    if (!status.ok()) Warn(std::string(status.message()));
    return status.ok() ? 0 : kFailure;
  }

 private:
  using Action = std::function<absl::Status()>;

  CLI::App& AddCommand(const std::string& name, const std::string& help, const std::string& example,
                       Action action) {
    CLI::App* command = app_.add_subcommand(name, help);
    command->footer("Example:\n  typesight " + name + " " + example);
    actions_[command] = std::move(action);
    return *command;
  }

  CLI::App& AddQuery(const std::string& name, const std::string& help, const std::string& example,
                     const std::function<absl::Status(const QueryOptions&)>& run) {
    CLI::App& command = AddCommand(name, help, example, [this, run] { return run(query_); });
    command.add_option("TARGET", query_.target, "An ELF file or a build-id")
        ->type_name("")
        ->required();
    AddFormatFlag(command, query_.format);
    AddSessionFlags(command, query_.session);
    return command;
  }

  CLI::App& AddAddresses(CLI::App& command, const std::string& help = kAddressHelp) {
    command.add_option("ADDRESS", query_.addresses, help)->type_name("");
    AddFormFlags(command, query_.session.form);
    return command;
  }

  void AddQueryCommands() {
    AddAddresses(AddQuery("resolve", "Say which type and member each instruction touches",
                          "vmlinux schedule+0xeb", RunResolve))
        .add_flag("--frames", query_.frames, "Also give what `symbolize` does");
    AddAddresses(AddQuery("symbolize", "Give each address's function, file, line and inlined calls",
                          "vmlinux schedule+0xeb", RunSymbolize));
    AddAddresses(AddQuery("explain", "Show how the answer for an instruction was reached",
                          "vmlinux schedule+0xeb", RunExplain));
    AddAddresses(AddQuery("variables",
                          "List the variables in scope at an address, and where they are",
                          "vmlinux schedule+0xeb", RunVariables));
    AddAddresses(AddQuery("annotate", "Disassemble a function, with the member beside each access",
                          "vmlinux schedule", RunAnnotate));
    AddAddresses(
        AddQuery("stats", "Count the answers, and the reasons where there is none", "vmlinux",
                 RunStats),
        "Count these, and not the whole binary. With -, they are read from standard input");

    CLI::App& type = AddQuery(
        "type", "Show a type's layout, with its holes and cache lines", "vmlinux 'struct rq'",
        [this](const QueryOptions& options) { return RunType(options, type_names_, line_size_); });
    type.add_option("NAME", type_names_, "A type or a typedef")->type_name("")->required();
    AddLineSizeFlag(type, line_size_);
  }

  CLI::App& AddProfileCommand(const std::string& name, const std::string& help,
                              const std::string& example,
                              absl::Status (*run)(const ProfileOptions&)) {
    CLI::App& command = AddCommand(name, help, example, [this, run] { return run(profile_); });
    command.add_option("-o,--output", profile_.output, "Write to this file")->type_name("FILE");
    AddSkidFlag(command, profile_.skid);
    command.add_flag("--no-guesses", profile_.leaves_out_guesses,
                     "Leave out the types that are only guessed from other functions");
    command.add_flag("--trust-paths", profile_.trust_paths,
                     "Where the profile has no build-id, take the file that is at the path now");
    command.add_option("--symfs", profile_.symfs, "Look for the recorded paths under this folder")
        ->type_name("DIR");
    command
        .add_option("--binary-file", profile_.binary_files,
                    "The file of the binary with this name or path, or with the file's own name. "
                    "May be repeated")
        ->type_name("[NAME=]FILE")
        ->allow_extra_args(false);
    AddSessionFlags(command, profile_.session);
    return command;
  }

  void AddProfileCommands() {
    const auto add_files = [this](CLI::App& command, const std::string& help) {
      return command.add_option("PROFILE", profile_.files, help + ". - is standard input")
          ->type_name("");
    };
    std::vector<std::pair<std::string, ReportFormat>> formats = {{"text", ReportFormat::kText},
                                                                 {"json", ReportFormat::kJson},
                                                                 {"csv", ReportFormat::kCsv},
                                                                 {"html", ReportFormat::kHtml}};

    CLI::App& report = AddProfileCommand(
        "report", "Show which of a program's data costs the time, with layout advice",
        "perf.data --type 'struct rq'", RunReport);
    profile_.files = {"perf.data"};
    add_files(report,
              "perf.data (the default), pprof, the output of gperftools or callgrind, CSV or JSON "
              "Lines. Several are merged");
    AddChoice(report, "--format", profile_.format, formats, "html is one page with heat maps");
    AddSortFlag(report, profile_.view.sort);
    AddLineSizeFlag(report, profile_.view.line_size);
    AddReportFlags(report, profile_);
    report.add_option("--owner", profile_.view.owners, "Only the data of this member or global")
        ->type_name("NAME")
        ->allow_extra_args(false)
        ->group(kFilterGroup);
    report.add_flag("--library-lines", profile_.view.shows_library_lines,
                    "Show the source line of the instruction itself, even in a system header");

    CLI::App& diff = AddProfileCommand("diff", "Compare two profiles by member",
                                       "before.data after.data", RunDiff);
    add_files(diff, "The one before and the one after")
        ->required()
        ->expected(2)
        ->allow_extra_args(false);
    formats.pop_back();
    AddChoice(diff, "--format", profile_.format, formats, "");
    AddReportFlags(diff, profile_);

    CLI::App& annotate =
        AddProfileCommand("annotate-profile", "Add frames and data types to a pprof profile",
                          "cpu.pb.gz -o typed.pb.gz", RunAnnotateProfile);
    add_files(annotate, "pprof, gzipped or not")->required()->expected(1)->allow_extra_args(false);
  }

  CLI::App& AddFleetCommand(const std::string& name, const std::string& help,
                            const std::string& example, absl::Status (*run)(const FleetOptions&)) {
    CLI::App& command = AddCommand(name, help, example + "--server localhost:7461",
                                   [this, run] { return run(fleet_); });
    AddSessionFlags(command, fleet_.session);
    command.get_option("--server")->required(run != RunPrefetch);
    return command;
  }

  void AddFleetCommands() {
    const auto add_targets = [this](CLI::App& command, const char* name, const char* help) {
      command.add_option(name, fleet_.targets, help)->type_name("")->required();
    };
    CLI::App& upload = AddFleetCommand("upload", "Give a daemon binaries and their debug files",
                                       "build/bin ", RunUpload);
    add_targets(upload, "PATH", "An ELF file, or a folder to search");
    upload.add_option("--owner", fleet_.dwp_owner, "The program of a dwp that comes without it")
        ->type_name("TARGET");
    AddFormatFlag(AddFleetCommand("binaries", "List what a daemon holds", "", RunBinaries),
                  fleet_.format);
    add_targets(AddFleetCommand("prefetch", "Index binaries before they are asked about",
                                "vmlinux ", RunPrefetch),
                "TARGET", "An ELF file or a build-id");
    AddDeleteFlags(AddFleetCommand("delete", "Remove binaries' uploads and indexes from a daemon",
                                   "6f1c8a02d9e4b7a1 ", RunDelete));
  }

  void AddDeleteFlags(CLI::App& command) {
    CLI::Option* targets =
        command.add_option("TARGET", fleet_.targets, "An ELF file or a build-id")->type_name("");
    CLI::Option* unused =
        command
            .add_option("--unused-for", fleet_.unused_for,
                        "All not asked about or uploaded for this long, such as 90d")
            ->type_name("TIME")
            ->excludes(targets);
    command.add_flag("--dry-run", fleet_.is_dry_run, "Only list them")->needs(unused);
    command.parse_complete_callback([this] {
      if (fleet_.targets.empty() && fleet_.unused_for.empty())
        throw CLI::RequiredError("TARGET or --unused-for");
    });
  }

  CLI::App app_{"Says which data type and member an instruction touches.", "typesight"};
  std::map<const CLI::App*, Action> actions_;

  QueryOptions query_;
  ProfileOptions profile_;
  FleetOptions fleet_;
  std::vector<std::string> type_names_;
  uint32_t line_size_ = 64;
};

}  // namespace
}  // namespace typesight

int main(int argc, char** argv) {
  try {
    return typesight::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    typesight::Warn(error.what());
    return typesight::kFailure;
  }
}
