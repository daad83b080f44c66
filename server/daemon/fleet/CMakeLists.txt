typesight_library(fleet
  SOURCES debuginfod_search.cc fleet_loader.cc intake.cc inventory.cc retention.cc upload.cc
  PUBLIC typesight_monitoring typesight_worker
  PRIVATE typesight_queries)
