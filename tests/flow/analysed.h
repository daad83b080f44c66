// Runs the steps of the analysis on one function, and leaves their state open to a test.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string_view>
#include <vector>

#include "core/flow/stages.h"
#include "core/index/index.h"
#include "tests/support/workbench.h"

namespace typesight {

class AnalysedTest : public testing::Test {
 protected:
  // Compiles C for x86-64 and analyses its function `f`, with no observations.
  void Analyse(std::string_view source);

  const Program& program() const { return index_->program(); }
  TypeId TypeNamed(std::string_view name) const;
  // The nth operation that accesses memory, in address order.
  OperationIndex AccessNumber(size_t n) const { return stages_->uses.accesses()[n]; }

  Workbench bench_;
  std::unique_ptr<const Index> index_;
  Facts facts_;
  std::unique_ptr<Stages> stages_;
};

}  // namespace typesight
