typesight_script_test(accuracy clang_truth)
typesight_script_test(accuracy truth)
typesight_script_test(accuracy regression YARDSTICK_HOME=${PROJECT_SOURCE_DIR}/build/yardstick)

# The yardstick compiles these plugins itself. The targets are for clang-tidy.
add_library(qemu_tracer OBJECT EXCLUDE_FROM_ALL qemu_tracer.cc)
execute_process(COMMAND g++ -print-file-name=plugin
  OUTPUT_VARIABLE gcc_plugins OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(gcc_plugin OBJECT EXCLUDE_FROM_ALL gcc_plugin.cc)
set_target_properties(gcc_plugin PROPERTIES CXX_STANDARD 17)
target_include_directories(gcc_plugin SYSTEM PRIVATE ${gcc_plugins}/include)
