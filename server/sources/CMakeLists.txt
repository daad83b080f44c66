find_package(CURL 7.85 REQUIRED)
find_package(pugixml REQUIRED)

# Where the daemon gets binaries from.
typesight_library(sources
  SOURCES binary_dirs.cc folder_store.cc http_request.cc identity_cache.cc inputs.cc roster.cc
          s3_credentials.cc s3_request.cc s3_store.cc sources.cc store.cc upload_lock.cc usage_log.cc
  PUBLIC typesight_catalog absl::btree
  PRIVATE CURL::libcurl nlohmann_json::nlohmann_json pugixml::pugixml spdlog::spdlog)
