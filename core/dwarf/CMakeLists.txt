typesight_library(dwarf
  SOURCES cfa_machine.cc die.cc dwarf_reader.cc frames.cc line_program.cc location_lists.cc
          location_reader.cc package_writer.cc qualifier.cc record_digests.cc source_reader.cc
          split_units.cc template_names.cc type_reader.cc unit_ids.cc unit_reader.cc
  PUBLIC typesight_elf typesight_languages
  PRIVATE lib::dw)
