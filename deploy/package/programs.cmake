# The component "programs".
set(private_lib_dir lib/typesight)
set(data_dir ${CMAKE_INSTALL_DATADIR})

# Libraries from outside the system's folders come along, so that the build tree can go.
set_target_properties(typesight typesightd PROPERTIES INSTALL_RPATH $ORIGIN/../${private_lib_dir})
install(TARGETS typesight typesightd RUNTIME COMPONENT programs)
foreach(name capstone debuginfod dw elf)
  cmake_path(GET ${name}_LIBRARY PARENT_PATH folder)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND bundled_from ${folder})
    file(GLOB files ${folder}/lib${name}.so.* ${folder}/lib${name}-*.so)
    install(FILES ${files} DESTINATION ${private_lib_dir} COMPONENT programs)
  endif()
endforeach()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto/typesight
  DESTINATION ${data_dir}/typesight/proto COMPONENT programs)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)

install(FILES completion.bash RENAME typesight
  DESTINATION ${data_dir}/bash-completion/completions COMPONENT programs)
install(FILES completion.bash RENAME typesightd
  DESTINATION ${data_dir}/bash-completion/completions COMPONENT programs)
install(FILES completion.zsh RENAME _typesight
  DESTINATION ${data_dir}/zsh/vendor-completions COMPONENT programs)

find_program(HELP2MAN help2man)
if(HELP2MAN)
  set(man_dir ${CMAKE_CURRENT_BINARY_DIR}/man1)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    \"${CMAKE_CURRENT_SOURCE_DIR}/man-pages.sh\" \"${CMAKE_RUNTIME_OUTPUT_DIRECTORY}\" \"${man_dir}\")"
    COMPONENT programs)
  install(DIRECTORY ${man_dir} TYPE MAN COMPONENT programs)
else()
  message(STATUS "No help2man, so no man pages will be installed")
endif()
