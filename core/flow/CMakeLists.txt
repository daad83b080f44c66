typesight_library(flow
  SOURCES analyzer.cc body.cc choices.cc chooser.cc control_flow.cc
          dominator_tree.cc explainer.cc fit.cc guesser.cc
          jump_tables.cc machine.cc
          merger.cc objects.cc origins.cc propagation.cc seeds.cc sightings.cc
          signatures.cc stack_slots.cc stages.cc
          summaries.cc uses.cc value_builder.cc views.cc
  PUBLIC typesight_arch typesight_program)
