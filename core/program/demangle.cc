#include "core/program/demangle.h"

#define HAVE_DECL_BASENAME 1  // Or libiberty declares it again, differently.
#include <libiberty/demangle.h>

#include <stdexcept>

#include "core/program/cxx20_demangle.h"

namespace typesight {
namespace {

// Back references let a short symbol stand for an exponentially long name.
constexpr size_t kMaxDemangledSize = 64 << 10;

// Throwing is the only way to stop the library, which keeps its state on the stack.
void AppendPiece(const char* piece, size_t size, void* result) {
  auto& name = *static_cast<std::string*>(result);
  if (name.append(piece, size).size() > kMaxDemangledSize) throw std::length_error("name");
}

}  // namespace

std::string Demangle(const char* symbol) {
  if (!MayBeMangled(symbol)) return {};
  try {
    // Rust goes first, because its older symbols are valid C++ ones too.
    for (const auto demangle : {rust_demangle_callback, cplus_demangle_v3_callback}) {
      std::string name;
      if (demangle(symbol, DMGL_PARAMS | DMGL_ANSI, AppendPiece, &name) != 0) return name;
    }
  } catch (const std::length_error&) {
    return {};
  }
  return DemangleCxx20(symbol, kMaxDemangledSize);
}

}  // namespace typesight
