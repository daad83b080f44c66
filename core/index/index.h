#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "core/flow/explanation.h"
#include "core/index/contents.h"
#include "core/index/index_file.h"

namespace typesight {

// One binary's index, mapped from its file. Immutable, and so thread-safe.
class Index {
 public:
  // Fails with DATA_LOSS if the file is damaged, cut short or of another version.
  static absl::StatusOr<std::unique_ptr<const Index>> Open(const std::filesystem::path& path);

  const Program& program() const { return contents_.program; }
  const AnswerTable& answers() const { return contents_.answers; }
  const OwnerTable& owners() const { return contents_.owners; }
  uint64_t file_size() const { return file_.size(); }
  bool HasLostPages() const { return file_.HasLostPages(); }
  uint64_t memory_size() const { return memory_size_; }  // With every cold table inflated.

  // Answers each sampled address, whatever it is. The spans have one length.
  void Resolve(std::span<const Address> addresses, std::span<AnswerId> answers) const;

  // Runs the analysis again on the function around `address`. Empty unless memory is accessed
  // there.
  Explanation Explain(Address address) const;

 private:
  Outcome WhyNoInstructionAt(Address address) const;

  IndexFile file_;
  IndexContents contents_;
  uint64_t memory_size_ = 0;
};

}  // namespace typesight
