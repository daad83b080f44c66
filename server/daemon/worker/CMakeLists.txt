typesight_find_library(seccomp seccomp.h)

typesight_library(worker
  SOURCES child_file_reader.cc child_process.cc sandbox.cc worker.cc worker_main.cc
          worker_protocol.cc
  PUBLIC typesight_sources
  PRIVATE typesight_dwarf Boost::headers lib::seccomp)
typesight_private_proto(worker worker)
target_include_directories(typesight_worker SYSTEM PRIVATE ${debuginfod_INCLUDE_DIR})
