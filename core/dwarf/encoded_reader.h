#pragma once

#include <dwarf.h>

#include "core/base/address.h"
#include "core/base/byte_stream.h"

namespace typesight {

// Reads unwind data, whose numbers come in the DW_EH_PE encodings and may be relative to where
// they are.
class EncodedReader : public ByteReader {
 public:
  EncodedReader(Bytes bytes, Address address)
      : ByteReader(bytes), end_address_(address + bytes.size()) {}

  Address address() const { return end_address_ - rest().size(); }

  // Zero stands for none, also in a relative encoding.
  Address Pointer(uint8_t encoding) {
    const Address field = address();
    const uint64_t number = Number(encoding);
    return number != 0 && (encoding & 0x70) == DW_EH_PE_pcrel ? field + number : number;
  }

  uint64_t Number(uint8_t encoding) {
    if (encoding == DW_EH_PE_omit) return 0;
    switch (encoding & 0x0f) {
      case DW_EH_PE_uleb128:
        return Unsigned();
      case DW_EH_PE_sleb128:
        return Signed();
      case DW_EH_PE_udata2:
        return Fixed<uint16_t>();
      case DW_EH_PE_sdata2:
        return Fixed<int16_t>();
      case DW_EH_PE_udata4:
        return Fixed<uint32_t>();
      case DW_EH_PE_sdata4:
        return Fixed<int32_t>();
      default:
        return Fixed<uint64_t>();
    }
  }

 private:
  Address end_address_;
};

}  // namespace typesight
