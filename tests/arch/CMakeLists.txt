typesight_find_library(Zydis Zydis/Zydis.h)

typesight_test(arch
  SOURCES apx_test.cc arm64_reference_test.cc arm64_test.cc lifter_test.cc listing.cc
          objdump_reference.cc ppc64le_reference_test.cc ppc64le_test.cc x86_64_reference_test.cc
          x86_64_test.cc
  LIBRARIES typesight_arch lib::Zydis test_workbench)

# The libraries whose every instruction is checked against another decoder.
function(typesight_reference_library macro triplet library)
  execute_process(COMMAND ${triplet}-gcc -print-file-name=${library}
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  target_compile_definitions(arch_test PRIVATE ${macro}="${path}")
endfunction()

typesight_reference_library(X86_64_LIBC x86_64-linux-gnu libc.so.6)
typesight_reference_library(X86_64_LIBM x86_64-linux-gnu libm.so.6)
typesight_reference_library(ARM64_LIBC aarch64-linux-gnu libc.so.6)
typesight_reference_library(PPC64LE_LIBC powerpc64le-linux-gnu libc.so.6)

find_package(benchmark REQUIRED)
add_executable(lift_benchmark EXCLUDE_FROM_ALL lift_benchmark.cc)
set_target_properties(lift_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(lift_benchmark PRIVATE
  typesight_arch typesight_elf lib::capstone benchmark::benchmark)
