find_package(CURL 7.85 REQUIRED)
find_package(pugixml REQUIRED)

# Where the daemon gets binaries from.
typesight_library(sources
  SOURCES binary_dirs.cc folder_store.cc inputs.cc s3_request.cc s3_store.cc
          sources.cc store.cc
  PUBLIC typesight_catalog absl::btree
  PRIVATE CURL::libcurl pugixml::pugixml)
