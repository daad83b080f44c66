cmake_minimum_required(VERSION 3.25)
project(typesight VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(TYPESIGHT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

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

# What every target of the project shares: includes by path from the root, and warnings.
add_library(typesight_options INTERFACE)
target_include_directories(typesight_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_options(typesight_options INTERFACE
  $<BUILD_INTERFACE:-Wall -Wextra -Wno-missing-field-initializers>)

# One folder's library, typesight_NAME. PUBLIC and PRIVATE list what it links.
function(typesight_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(typesight_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(typesight_${name} PUBLIC typesight_options ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

add_subdirectory(core)
add_subdirectory(proto)

if(TYPESIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
