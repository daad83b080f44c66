find_package(CLI11 REQUIRED)

typesight_library(cli
  SOURCES
    address_rows.cc
    addresses.cc
    annotate_command.cc
    annotate_profile_command.cc
    binaries_command.cc
    debuginfod_client.cc
    diff_command.cc
    explain_command.cc
    form_flags.cc
    local_transport.cc
    profile_loader.cc
    report_command.cc
    resolve_command.cc
    session.cc
    stats_command.cc
    symbolize_command.cc
    terminal.cc
    type_command.cc
    upload_command.cc
    upload_plan.cc
    variables_command.cc
  PUBLIC typesight_client typesight_dwarf typesight_elf typesight_render typesight_report
         typesight_service
  PRIVATE ${CMAKE_DL_LIBS})

add_executable(typesight main.cc)
target_compile_definitions(typesight PRIVATE TYPESIGHT_VERSION="${PROJECT_VERSION}")
target_link_libraries(typesight PRIVATE typesight_cli CLI11::CLI11)
