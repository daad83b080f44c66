add_library(test_workbench STATIC workbench.cc)
target_compile_options(test_workbench PRIVATE -O0)
target_link_libraries(test_workbench PUBLIC typesight_base GTest::gtest)
