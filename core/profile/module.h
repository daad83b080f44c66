// The code that samples fell in, with all that a recording knows about which file it was.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "core/base/build_id.h"
#include "typesight/v1/address_form.pb.h"

namespace typesight {

// Which file it is to the kernel. A part that is not known is 0.
struct Inode {
  uint64_t device = 0;  // As makedev(3) forms it.
  uint64_t number = 0;
  uint64_t generation = 0;  // Tells apart the files that have had this number.

  // False only if they are known to be different files.
  bool MayBe(const Inode& other) const;

  auto operator<=>(const Inode&) const = default;
};

// A binary, or some other code. Each distinct way in which a file was mapped is one module.
struct Module {
  // What its addresses count from.
  enum class Base : uint8_t {
    kNone,        // It is no file. They are run-time addresses in the process `pid`, or 0.
    kVirtual,     // They are ELF virtual addresses; in a kernel module, offsets in .text.
    kFile,        // The start of the file.
    kSymbol,      // The kernel's symbol `anchor`.
    kModuleBase,  // The start of a kernel module's code, which need not be that of its .text.
  };

  BuildId id;  // Empty if the profile does not say.
  std::string path;
  Base base = Base::kNone;
  std::string anchor;
  uint32_t pid = 0;

  // Where the mapping or the anchor was at run time, in the first process that had it.
  uint64_t load_address = 0;
  uint64_t file_offset = 0;
  uint64_t mapped_size = 0;  // 0 if it is not known.

  Inode inode;
  // perf reads most build-ids when it stops, from whichever file is at the path by then.
  bool is_id_from_path = false;
  std::chrono::nanoseconds mapped_before_end{0};  // How long before the recording's end, at least.
  bool is_older_than_recording = true;
  std::string doubt;  // Why neither its path nor its build-id can be trusted, if they cannot.

  bool is_file() const { return base != Base::kNone; }
  bool is_kernel() const { return base == Base::kSymbol || base == Base::kModuleBase; }

  // Its file's name, or else its build-id.
  std::string Name() const;

  // Whether a user means it by this file name, path or build-id.
  bool GoesBy(const std::string& word) const;

  // How a request is to declare its addresses.
  v1::AddressForm Form(bool is_exact) const;
};

}  // namespace typesight
