typesight_find_library(prometheus-cpp-core prometheus/registry.h)

typesight_library(monitoring
  SOURCES http_server.cc log.cc metrics.cc summing_sink.cc
  PUBLIC typesight_catalog spdlog::spdlog
  PRIVATE typesight_config Boost::headers lib::prometheus-cpp-core nlohmann_json::nlohmann_json)
