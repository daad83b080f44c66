#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace typesight {

// Owns memory that came straight from the kernel, and goes back to it.
class Mapping {
 public:
  Mapping() = default;

  // Read-only. Refuses anything but a regular file, without blocking on it. Errors name the path.
  static absl::StatusOr<Mapping> OfFile(const std::filesystem::path& path);

  // Writable zeros, which cost nothing until they are touched.
  static absl::StatusOr<Mapping> Anonymous(size_t size);

  // Reading a page that a file has lost, because it was cut or its disk failed, raises SIGBUS. From
  // this call on, such a mapping reads as zeros instead, and remembers that.
  static void SurviveLostPages();
  bool HasLostPages() const;

  std::span<uint8_t> bytes() const {
    return {start_.get(), start_ ? start_.get_deleter().size : 0};
  }

 private:
  struct Unmap {
    size_t size;
    std::unique_ptr<std::atomic<bool>> has_lost_pages;  // Null unless it is of a file.
    void operator()(uint8_t* start) const;
  };

  static absl::StatusOr<Mapping> Map(size_t size, int protection, int flags, int descriptor);

  std::unique_ptr<uint8_t, Unmap> start_;
};

}  // namespace typesight
