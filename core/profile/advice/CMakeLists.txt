typesight_library(advice
  SOURCES advice.cc aggregate.cc false_sharing.cc reorder.cc type_usage.cc
  PUBLIC typesight_profile)
