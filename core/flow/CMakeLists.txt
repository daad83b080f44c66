typesight_library(flow
  SOURCES analyzer.cc explainer.cc signatures.cc stages.cc summaries.cc
          choice/arms.cc choice/candidates.cc choice/choices.cc choice/chooser.cc choice/fit.cc
          choice/memory_kind.cc choice/ranking.cc
          code/body.cc code/control_flow.cc code/dominator_tree.cc code/stubs.cc
          precedents/ballot.cc precedents/guesser.cc precedents/origins.cc
          precedents/sightings.cc
          values/jump_tables.cc values/interpreter.cc values/stack_slots.cc values/uses.cc
          values/value_builder.cc
          views/merger.cc views/objects.cc views/propagation.cc views/seeds.cc views/views.cc
  PUBLIC typesight_arch typesight_program)
