# In dependency order: a folder uses only those above it, and the files beside them use them all.
typesight_library(flow
  SOURCES facts/signatures.cc
          code/body.cc code/control_flow.cc code/dominator_tree.cc code/stubs.cc
          values/interpreter.cc values/jump_tables.cc values/stack_slots.cc values/uses.cc
          values/ssa_builder.cc
          views/merger.cc views/objects.cc views/seeds.cc views/views.cc
          choice/arms.cc choice/candidates.cc choice/choices.cc choice/chooser.cc choice/fit.cc
          choice/memory_kind.cc choice/ranking.cc
          precedents/vote.cc precedents/guesser.cc precedents/provenance.cc
          owners/own_members.cc owners/sources.cc owners/tracer.cc
          analyzer.cc explainer.cc propagation.cc observations.cc predecessors.cc stages.cc
          summaries.cc
  PUBLIC typesight_arch typesight_languages)
