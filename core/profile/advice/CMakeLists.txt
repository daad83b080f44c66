typesight_library(advice
  SOURCES advice.cc aggregate.cc false_sharing.cc reorder.cc type_usage.cc wide_access.cc
  PUBLIC typesight_profile)
