#include "core/arch/decoder.h"

#include <fmt/format.h>

#include <cstdlib>

namespace typesight {

static_assert(CS_API_MAJOR == 5, "Capstone 4 lacks instructions, and 6 has another interface");

Decoder::Decoder(cs_arch arch, cs_mode mode, cs_opt_value syntax) {
  if (const cs_err error = cs_open(arch, mode, &handle_); error != CS_ERR_OK) {
    fmt::print(stderr, "typesight: cannot start Capstone: {}\n", cs_strerror(error));
    std::abort();
  }
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  cs_option(handle_, CS_OPT_SYNTAX, syntax);
  instruction_ = cs_malloc(handle_);
}

Decoder::~Decoder() {
  cs_free(instruction_, 1);
  cs_close(&handle_);
}

cs_insn* Decoder::Decode(Bytes code, Address address) {
  const uint8_t* next = code.data();
  size_t size = code.size();
  return cs_disasm_iter(handle_, &next, &size, &address, instruction_) ? instruction_ : nullptr;
}

std::string_view Decoder::NameOf(const cs_insn& instruction) const {
  const char* name = cs_insn_name(handle_, instruction.id);
  return name == nullptr ? "" : name;
}

std::string TextOf(const cs_insn& instruction) {
  if (instruction.op_str[0] == '\0') return instruction.mnemonic;
  return fmt::format("{} {}", instruction.mnemonic, instruction.op_str);
}

std::string UndecodedWord(std::string_view directive, Bytes code) {
  return fmt::format("{} {:#010x}", directive, ByteReader(code).Fixed<uint32_t>());
}

}  // namespace typesight
