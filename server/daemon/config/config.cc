#include "server/daemon/config/config.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "server/daemon/config/machine.h"
#include "server/daemon/config/toml_file.h"

namespace typesight {
namespace {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Empty if the user has no home.
std::string UserFolder(const char* variable, const char* under_home, const char* name) {
  if (const std::string base = Environment(variable); base.starts_with('/')) return base + name;
  const std::string home = Environment("HOME");
  return home.empty() ? "" : home + under_home + name;
}

Config DefaultConfig() {
  Config config;
  config.cache_dir = UserFolder("XDG_CACHE_HOME", "/.cache", "/typesightd");
  config.store = UserFolder("XDG_DATA_HOME", "/.local/share", "/typesightd");
  return config;
}

// The budgets take 85% of the memory, because Kubernetes kills the whole container at its limit. A
// quarter is for indexes, a fifth for calls, and what those two leave for builds.
void DeriveBudgets(const Machine& machine, Config& config) {
  constexpr uint64_t kMemoryOfLargeBuild = uint64_t{4} << 30;
  if (config.max_mapped == 0) config.max_mapped = machine.memory / 4;
  if (config.max_in_flight == 0) config.max_in_flight = machine.memory / 5;
  const uint64_t for_all = machine.memory / 20 * 17;
  const uint64_t for_builds = std::max(
      for_all - std::min(for_all, config.max_mapped + config.max_in_flight), machine.memory / 10);
  if (config.max_builds == 0) {
    const uint64_t each = config.build_memory != 0 ? config.build_memory : kMemoryOfLargeBuild;
    config.max_builds = std::clamp<int64_t>(for_builds / each, 1, std::max(2, machine.cores / 4));
  }
  if (config.build_memory == 0) config.build_memory = for_builds / config.max_builds;
  if (config.build_threads == 0) config.build_threads = std::min(machine.cores, 16);
}

// Adds options to one section of the help. Each can also be set as TYPESIGHTD_ITS_NAME.
class Section {
 public:
  Section(CLI::App& app, std::string title) : app_(app), title_(std::move(title)) {}

  template <typename Value>
  CLI::Option* Add(const std::string& name, const char* type, Value& value, const char* help) {
    CLI::Option* option = Place(app_.add_option("--" + name, value, help))->type_name(type);
    if (value != Value()) option->capture_default_str();
    return option;
  }

  CLI::Option* AddCount(const std::string& name, int& value, const char* help) {
    return Add(name, "N", value, help)->check(CLI::Range(1, 1'000'000).description(""));
  }

  CLI::Option* AddSeconds(const std::string& name, auto& value, const char* help) {
    return Add(name, "SECONDS", value, help)->check(CLI::Range(0.0, 1e6).description(""));
  }

  CLI::Option* AddSize(const std::string& name, uint64_t& value, const char* help) {
    return Add(name, "SIZE", value, help)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->default_str(value == 0 ? "" : std::to_string(value >> 20) + "MiB");
  }

  CLI::Option* AddFile(const std::string& name, std::string& value, const char* help) {
    return Add(name, "FILE", value, help);
  }

  CLI::Option* Place(CLI::Option* option) {
    const std::string name = absl::StrReplaceAll(option->get_lnames().front(), {{"-", "_"}});
    return option->group(title_)->envname("TYPESIGHTD_" + absl::AsciiStrToUpper(name));
  }

 private:
  CLI::App& app_;
  const std::string title_;
};

void AddSourceOptions(Section section, Config& config) {
  section.Add("binary-dir", "DIR", config.binary_dirs,
              "Serve the ELF files under this folder, new ones too. May be repeated.");
  section.Add("debug-dir", "DIR", config.debug_dirs,
              "Look here for debug files by build-id, without scanning. May be repeated.");
  section.Add("cache-dir", "DIR", config.cache_dir, "Keep indexes here. It is safe to empty.")
      ->required(config.cache_dir.empty());
  section.Add("store", "DIR|s3://BUCKET/PREFIX", config.store, "Keep uploaded files here.");
  section.Add("s3-endpoint", "URL", config.s3.endpoint,
              "The bucket's server. Keys come from where the AWS_ variables say.");
  section.Add("s3-region", "NAME", config.s3.region, "The bucket's region.");
  section
      .AddSize("s3-part-size", config.s3.part_bytes, "Send larger files to the bucket in parts.")
      ->check(CLI::Range(uint64_t{5} << 20, uint64_t{5} << 30).description(""));
  section.Add("debuginfod", "URL", config.debuginfod_urls,
              "Ask this server for what is missing, which tells it the build-id. May be repeated.");
  section.AddCount("debuginfod-timeout", config.debuginfod_timeout, "Give up on a stalled server.")
      ->type_name("SECONDS");
  section.AddSeconds("recheck-interval", config.recheck_interval,
                     "Look again for a binary's files after this long, as another replica may "
                     "have changed them.");
}

void AddBudgetOptions(Section section, Config& config) {
  section.AddSize("max-mapped", config.max_mapped,
                  "Indexes in memory. Default: a quarter of the memory or the cgroup's limit.");
  section.AddSize("max-in-flight", config.max_in_flight,
                  "Requests being answered, and unread replies. Default: a fifth of the memory.");
  section.AddSize("max-cache", config.max_cache, "Indexes on disk.");
  section.AddCount("max-builds", config.max_builds,
                   "Indexes built at once. Default: as many as have 4 GiB and 4 cores each.");
  section.AddCount("build-threads", config.build_threads,
                   "Threads of one build. Default: the cores, up to 16.");
  section.AddSize(
      "build-memory", config.build_memory,
      "Memory of one build. Default: an equal share of what indexes and calls leave of 85%.");
  section.AddSeconds("build-timeout", config.build_timeout, "Time of one build.");
  section.AddCount("max-queue", config.max_queue,
                   "Binaries waiting to be built, and as many to be searched for.");
  section.AddCount("max-calls", config.max_calls, "Calls at once, and as many open streams.");
  section.AddCount("max-uploads", config.max_uploads, "Uploads at once.");
  section.AddSeconds("idle-timeout", config.idle_timeout, "End a stream that sends no batch.");
  section.AddSeconds("read-timeout", config.read_timeout, "End a request or upload that stalls.");
  section.AddSeconds("write-timeout", config.write_timeout, "End a call whose reply is not read.");
  section.AddSize("max-file-size", config.max_file_size, "One uploaded or fetched file.");
}

void AddSecurityOptions(CLI::App& app, Section section, Config& config) {
  section.AddFile("tls-cert", config.tls_cert,
                  "Serve TLS with this PEM chain, reread as it changes.");
  section.AddFile("tls-key", config.tls_key, "Its private key.");
  section.AddFile("tls-client-ca", config.tls_client_ca,
                  "Admit only clients with a certificate that this authority signed.");
  section.AddFile("token-file", config.token_file,
                  "Admit only these bearer tokens: lines like 'TOKEN query,upload,delete'.");
  section.Place(app.add_flag("--allow-insecure", config.allow_insecure,
                             "Listen beyond loopback without both TLS and authentication."));
}

void AddOperationOptions(Section section, Config& config) {
  section.Add("listen", "HOST:PORT", config.listen, "Serve gRPC here. Port 0 takes a free one.");
  section.Add("http-listen", "HOST:PORT", config.http_listen,
              "Serve /metrics, /healthz and /readyz here.");
  section.Add("log-format", "", config.log_format, "How to log to standard error.")
      ->transform(CLI::IsMember({"text", "json"}, CLI::ignore_case));
  section.Add("log-level", "", config.log_level, "The least that is logged.")
      ->transform(CLI::IsMember({"debug", "info", "warning", "error"}, CLI::ignore_case));
  section.AddSeconds("drain-delay", config.drain_delay,
                     "After SIGTERM, go on serving for this long while /readyz fails.");
  section.AddSeconds("drain-timeout", config.drain_timeout,
                     "Then wait up to this long for the calls in flight.");
}

}  // namespace

uint64_t BudgetedMemory(const Config& config) {
  return config.max_mapped + config.max_in_flight + config.max_builds * config.build_memory;
}

std::variant<Config, int> ReadConfig(int argc, const char* const* argv) {
  Config config = DefaultConfig();
  CLI::App app("Says which data type and member each sampled instruction touches, over gRPC.",
               "typesightd");
  app.footer(
      "Each option can also be a line of the --config file, such as max-cache = \"50GiB\", or a\n"
      "variable, such as TYPESIGHTD_MAX_CACHE. Flags come first, then the file, then variables.");
  app.get_formatter()->column_width(38);
  app.set_version_flag("--version", "typesightd " TYPESIGHT_VERSION);
  const std::string config_file = Environment("TYPESIGHTD_CONFIG");
  app.set_config("--config", config_file, "Read options from this TOML file.", !config_file.empty())
      ->type_name("FILE");
  app.config_formatter(std::make_shared<TomlFile>());
  app.allow_config_extras(CLI::config_extras_mode::error);
  AddOperationOptions({app, "Operation"}, config);
  AddSourceOptions({app, "Binaries"}, config);
  AddBudgetOptions({app, "Budgets"}, config);
  AddSecurityOptions(app, {app, "Security"}, config);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  DeriveBudgets(Machine::This(), config);
  return config;
}

}  // namespace typesight
