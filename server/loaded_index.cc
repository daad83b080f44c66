#include "server/loaded_index.h"

#include <mutex>

#include "core/base/status_macros.h"
#include "core/types/type_name.h"
#include "server/files.h"
#include "server/text.h"

namespace typesight {

absl::StatusOr<IndexPtr> LoadedIndex::Open(const std::filesystem::path& path,
                                           const IndexName& name) {
  struct stat opened = {};
  if (stat(path.c_str(), &opened) != 0) return FileError("open", path);
  ASSIGN_OR_RETURN(std::unique_ptr<const Index> index, Index::Open(path));
  return std::make_shared<const LoadedIndex>(std::move(index), path, name, opened);
}

LoadedIndex::LoadedIndex(std::unique_ptr<const Index> index, std::filesystem::path path,
                         const IndexName& name, const struct stat& opened)
    : index_(std::move(index)),
      path_(std::move(path)),
      name_(name),
      opened_(opened),
      layout_hash_(index_->program().types) {}

bool LoadedIndex::WasAltered() const {
  struct stat now = {};
  return stat(path_.c_str(), &now) == 0 && now.st_ino == opened_.st_ino &&
         (now.st_size != opened_.st_size || now.st_mtim.tv_sec != opened_.st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != opened_.st_mtim.tv_nsec);
}

bool LoadedIndex::CouldBeFuller() const {
  const std::string path(program().awaited_file.begin(), program().awaited_file.end());
  std::error_code ignored;
  return !path.empty() && std::filesystem::exists(path, ignored);
}

const LoadedIndex::TypeFacts& LoadedIndex::FactsOf(TypeId type) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = facts_.find(type); known != facts_.end()) return known->second;
  }
  const TypeGraph& types = program().types;
  TypeFacts facts = {.name = Utf8Text(TypeName(types, type)), .size = types.SizeOf(type)};
  const std::lock_guard lock(mutex_);
  facts.layout_hash = layout_hash_(type);
  return facts_.try_emplace(type, std::move(facts)).first->second;
}

}  // namespace typesight
