# A project that uses the client library: an installed one, or with -DTYPESIGHT_URL=URL one from git.
cmake_minimum_required(VERSION 3.25)
project(pipeline LANGUAGES C CXX)

if(TYPESIGHT_URL)
  include(FetchContent)
  FetchContent_Declare(typesight GIT_REPOSITORY ${TYPESIGHT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(typesight)
else()
  find_package(typesight 0.1 REQUIRED)
endif()

add_executable(pipeline pipeline.cc)
target_link_libraries(pipeline PRIVATE typesight::client)
