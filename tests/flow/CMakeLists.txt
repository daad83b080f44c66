typesight_test(flow
  SOURCES accuracy_test.cc analysed.cc builds.cc fixture.cc index_test.cc ranking_test.cc
          ssa_test.cc vote_test.cc
  LIBRARIES typesight_arch typesight_index test_workbench)
target_compile_definitions(flow_test PRIVATE FIXTURE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
