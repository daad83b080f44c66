typesight_find_library(seccomp seccomp.h)

typesight_library(worker
  SOURCES child_process.cc sandbox.cc worker.cc worker_main.cc
  PUBLIC typesight_sources
  PRIVATE typesight_dwarf Boost::headers lib::seccomp)
