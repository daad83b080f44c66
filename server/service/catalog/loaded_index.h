#pragma once

#include <sys/stat.h>

#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/index/index.h"
#include "core/types/layout.h"
#include "server/service/catalog/demangled_names.h"
#include "server/service/catalog/index_name.h"

namespace typesight {

// A mapped index, with what replies keep asking of its types and names. Thread-safe.
class LoadedIndex {
 public:
  struct TypeFacts {
    std::string name;  // UTF-8.
    uint64_t size = 0;
    uint64_t layout_hash = 0;
  };

  static absl::StatusOr<std::shared_ptr<const LoadedIndex>> Open(const std::filesystem::path& path,
                                                                 const IndexName& name);

  LoadedIndex(std::unique_ptr<const Index> index, std::filesystem::path path, const IndexName& name,
              const struct stat& opened);

  const Index& index() const { return *index_; }
  const Program& program() const { return index_->program(); }
  const IndexName& name() const { return name_; }
  const DemangledNames& demangled() const { return demangled_; }

  // About what it takes once everything in it has been asked for.
  uint64_t memory_size() const;

  // Whether the file was cut or written to since it was checked. The mapping would show that, so
  // it must not be read again, nor what was just read be believed. Removing or replacing the file
  // does no harm.
  bool WasAltered() const;

  // Whether a .dwo file that was missing when the index was built is there now.
  bool CouldBeFuller() const;

  // The reference lasts as long as this object.
  const TypeFacts& FactsOf(TypeId type) const {
    const TypeFacts* known = SlotOf(type).load(std::memory_order_acquire);
    return known != nullptr ? *known : WorkOutFacts(type);
  }
  void PrefetchFacts(TypeId type) const {
    __builtin_prefetch(SlotOf(type).load(std::memory_order_relaxed));
  }

 private:
  std::atomic<const TypeFacts*>& SlotOf(TypeId type) const {
    CheckSound(Raw(type) < facts_by_type_.size());
    return facts_by_type_[Raw(type)];
  }
  const TypeFacts& WorkOutFacts(TypeId type) const;

  std::unique_ptr<const Index> index_;
  std::filesystem::path path_;
  IndexName name_;
  struct stat opened_;
  DemangledNames demangled_;

  mutable std::vector<std::atomic<const TypeFacts*>> facts_by_type_;  // Read without the lock.
  mutable std::mutex mutex_;
  mutable std::deque<TypeFacts> facts_;
  mutable LayoutHasher layout_hash_;
};

using IndexPtr = std::shared_ptr<const LoadedIndex>;

}  // namespace typesight
