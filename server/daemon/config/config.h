#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "server/service/catalog/index_cache.h"
#include "server/sources/s3_store.h"

namespace typesight {

// The daemon's settings. config.cc describes each of them.
struct Config {
  std::string listen = "127.0.0.1:7461";
  std::string http_listen;

  std::string cache_dir;
  std::vector<std::string> binary_dirs;
  std::vector<std::string> debug_dirs = {"/usr/lib/debug"};
  std::string store;
  S3Options s3;
  std::vector<std::string> debuginfod_urls;
  int debuginfod_timeout = 30;
  double recheck_interval = 30;

  uint64_t max_mapped = 0;
  uint64_t max_in_flight = 0;
  uint64_t max_cache = IndexCache::kDefaultBudget;
  int max_builds = 0;
  int build_threads = 0;
  uint64_t build_memory = 0;
  double build_timeout = 1800;
  int max_queue = 10'000;
  int max_calls = 8192;
  int max_uploads = 64;
  double idle_timeout = 600;
  double read_timeout = 30;
  double write_timeout = 30;
  uint64_t max_file_size = uint64_t{32} << 30;

  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;
  bool allow_insecure = false;

  std::string log_format = "text";
  std::string log_level = "info";
  double drain_delay = 0;
  double drain_timeout = 20;
};

// What the budgets of memory add up to.
uint64_t BudgetedMemory(const Config& config);

// Reads the flags, the environment and the file that --config names. Gives the exit status instead
// if it printed help or an error.
std::variant<Config, int> ReadConfig(int argc, const char* const* argv);

}  // namespace typesight
