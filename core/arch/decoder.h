#pragma once

#include <capstone/capstone.h>

#include <string>
#include <string_view>

#include "core/base/address.h"
#include "core/base/byte_stream.h"

namespace typesight {

// One Capstone handle, with room for one instruction and its details. Not thread-safe.
class Decoder {
 public:
  // Aborts if Capstone was built without `arch`.
  Decoder(cs_arch arch, cs_mode mode, cs_opt_value syntax = CS_OPT_SYNTAX_DEFAULT);
  ~Decoder();

  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // The instruction that starts `code`, valid until the next call, or null if there is none.
  cs_insn* Decode(Bytes code, Address address);

  // The mnemonic, without prefixes or suffixes.
  std::string_view NameOf(const cs_insn& instruction) const;

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

// The mnemonic and the operands.
std::string TextOf(const cs_insn& instruction);

// The first 32 bits of `code` as data, for an instruction that Capstone does not know.
std::string UndecodedWord(std::string_view directive, Bytes code);

}  // namespace typesight
