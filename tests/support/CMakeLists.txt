add_library(test_workbench STATIC workbench.cc)
target_compile_options(test_workbench PRIVATE -O0)
target_link_libraries(test_workbench PUBLIC typesight_base GTest::gtest)

add_executable(skipping_suite skipping_suite.cc)
set_target_properties(skipping_suite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(skipping_suite PRIVATE -O0)
target_link_libraries(skipping_suite PRIVATE GTest::gtest_main)

typesight_script_test(support run_suite SKIPPING_SUITE=$<TARGET_FILE:skipping_suite>)
typesight_script_test(support layout)
