typesight_library(render
  SOURCES answer.cc binaries.cc csv.cc explanation.cc frames.cc json.cc layout.cc short_names.cc
          table.cc text.cc words.cc
  PUBLIC typesight_base typesight_client
  PRIVATE absl::strings nlohmann_json::nlohmann_json)
