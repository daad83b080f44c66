cmake_minimum_required(VERSION 3.25)
project(typesight VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(TYPESIGHT_PROGRAMS "Build the programs, not only the client library" ${PROJECT_IS_TOP_LEVEL})
option(TYPESIGHT_TESTS "Build the tests and benchmarks" ${TYPESIGHT_PROGRAMS})
option(TYPESIGHT_STATIC_GRPC "Link gRPC, Protobuf and Abseil statically" OFF)

find_package(absl REQUIRED)
find_package(Threads REQUIRED)

# A C library that is found by its header, so that a private prefix works as well as the system's.
function(typesight_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(lib::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(lib::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# Makes the shared libraries that this folder has found link as the archives beside them. Loading
# gRPC's fifty shared libraries takes a third of a short command's time.
function(typesight_link_archives pattern)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX ${pattern})
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(TYPESIGHT_STATIC_GRPC AND type MATCHES "SHARED|UNKNOWN")
      get_target_property(shared ${target} LOCATION)
      string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive ${shared})
      set_target_properties(${target} PROPERTIES
        IMPORTED_CONFIGURATIONS ARCHIVE IMPORTED_LOCATION_ARCHIVE ${archive}
        IMPORTED_LOCATION_RELEASE ${archive} IMPORTED_NO_SONAME_ARCHIVE ON)
    endif()
  endforeach()
endfunction()
typesight_link_archives("^absl::")

# Stops unless `header` defines `macro` as `minimum` or more.
function(typesight_require_version what header macro minimum)
  find_file(path ${header} NO_CACHE)
  set(found "it is not installed")
  if(path)
    file(STRINGS ${path} definition REGEX "^#define ${macro}[ \t]")
    string(REGEX MATCH "[0-9]+$" version "${definition}")
    if(version GREATER_EQUAL minimum)
      return()
    endif()
    set(found "${path} says ${macro} is ${version}")
  endif()
  message(FATAL_ERROR "typesight needs ${what} or newer, but ${found}.\n"
    "On Debian 12, run ./dev build, which unpacks a newer one under build/prefix. Elsewhere, "
    "install one, name its prefix in CMAKE_PREFIX_PATH and configure again with --fresh.")
endfunction()

if(TYPESIGHT_PROGRAMS)
  # Older ones read neither zstd sections nor dwp files, and cannot decode arm64's atomics.
  typesight_require_version("elfutils 0.191" elfutils/version.h _ELFUTILS_VERSION 191)
  typesight_require_version("Capstone 5" capstone/capstone.h CS_API_MAJOR 5)
  find_package(Boost 1.81 REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(spdlog REQUIRED)
endif()

# Depends on all generated code, which clang-tidy must be able to include.
add_custom_target(generated_sources)

# What every target of the project shares: includes by path from the root, and warnings.
add_library(typesight_options INTERFACE)
target_include_directories(typesight_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(typesight_options INTERFACE cxx_std_20)
if(PROJECT_IS_TOP_LEVEL)
  target_compile_options(typesight_options INTERFACE
    $<BUILD_INTERFACE:-Wall -Wextra -Wno-missing-field-initializers>)
  # Clang finds a deprecated call inside every std::stable_sort of GCC 12's library.
  target_compile_options(typesight_options INTERFACE
    $<BUILD_INTERFACE:$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>>)
  # Each look-up counts bits, which the first x86-64 CPUs had no instruction for.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    target_compile_options(typesight_options INTERFACE $<BUILD_INTERFACE:-mpopcnt>)
  endif()
endif()

# One folder's library, typesight_NAME. PUBLIC and PRIVATE list what it links.
function(typesight_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(typesight_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(typesight_${name} PUBLIC typesight_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# Adds the messages of a .proto file in this folder to a library. They are no part of the API.
function(typesight_private_proto library name)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(generated ${PROJECT_BINARY_DIR}/generated)
  set(outputs ${generated}/${folder}/${name}.pb.cc ${generated}/${folder}/${name}.pb.h)
  add_custom_command(OUTPUT ${outputs}
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=${generated}
      ${CMAKE_CURRENT_SOURCE_DIR}/${name}.proto
    DEPENDS ${name}.proto)
  set_source_files_properties(${outputs} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_custom_target(generated_${name} DEPENDS ${outputs})
  add_dependencies(generated_sources generated_${name})
  add_dependencies(typesight_${library} generated_${name})
  target_sources(typesight_${library} PRIVATE ${outputs})
endfunction()

add_subdirectory(proto)
if(TYPESIGHT_PROGRAMS)
  add_subdirectory(core)
  add_subdirectory(server)
endif()
add_subdirectory(client)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(deploy/package)
endif()

if(TYPESIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
