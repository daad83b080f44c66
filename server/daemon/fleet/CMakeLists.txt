typesight_library(fleet
  SOURCES fleet_loader.cc inventory.cc inventory_upload.cc
  PUBLIC typesight_monitoring typesight_worker
  PRIVATE typesight_queries)
