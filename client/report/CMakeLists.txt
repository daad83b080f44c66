# The page's style and script are compiled in, as string literals.
set(assets page.css page.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset ${assets})
  file(READ ${asset} text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/client/report/${asset}.inc
    CONTENT "R\"asset(@text@)asset\"\n" @ONLY)
endforeach()

typesight_library(report
  SOURCES advice_text.cc data_rows.cc diff.cc grouping.cc heat_map.cc html.cc
          html_report.cc json_report.cc name_filter.cc own_uses.cc report.cc text_report.cc
          untyped.cc
  PUBLIC typesight_advice typesight_render)
