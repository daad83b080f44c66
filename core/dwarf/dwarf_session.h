#pragma once

#include <elfutils/libdw.h>

#include <memory>

#include "core/elf/binary.h"

namespace typesight {

// One thread's handles: libdw is not thread-safe, though the Elf beneath it may be shared.
class DwarfSession {
 public:
  explicit DwarfSession(const Binary& binary)
      : alt_(Open(binary.alt_elf())), main_(Open(binary.debug_elf())) {
    if (main_ != nullptr && alt_ != nullptr) dwarf_setalt(main_.get(), alt_.get());
  }

  // Null if there is no DWARF.
  Dwarf* get() const { return main_.get(); }

 private:
  using Handle = std::unique_ptr<Dwarf, decltype(&dwarf_end)>;

  static Handle Open(Elf* elf) {
    return {elf != nullptr ? dwarf_begin_elf(elf, DWARF_C_READ, nullptr) : nullptr, dwarf_end};
  }

  Handle alt_;
  Handle main_;
};

}  // namespace typesight
