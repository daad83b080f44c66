#include "tests/flow/analysed.h"

#include <stdexcept>

#include "core/flow/summaries.h"
#include "tests/flow/builds.h"

namespace typesight {

void AnalysedTest::Analyse(std::string_view source) {
  bench_.Write("f.c", source);
  bench_.Run(
      "x86_64-linux-gnu-gcc -O2 -g -fno-eliminate-unused-debug-types -shared -nostdlib f.c -o "
      "binary");
  stages_.reset();
  index_ = IndexBinary(bench_);
  if (index_ == nullptr) throw std::runtime_error("no index");
  const Abi& abi = *AbiOf(Cpu::kX86_64);
  facts_.summaries = ColdTable(Summarize(program(), abi, 1));
  stages_ = std::make_unique<Stages>(program(), facts_, abi);
  if (!stages_->Run(*program().debug.FunctionAt(program().image.AddressOf("f").value()))) {
    throw std::runtime_error("no code");
  }
}

TypeId AnalysedTest::TypeNamed(std::string_view name) const {
  const std::span<const TypeId> found = program().types.Named(name);
  if (found.size() != 1) throw std::runtime_error("no single type " + std::string(name));
  return found.front();
}

}  // namespace typesight
