#include "server/service/catalog/loaded_index.h"

#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "core/types/type_name.h"

namespace typesight {
namespace {

// Readable names are about three times as long as mangled ones.
size_t RoomForDemangled(const Program& program) {
  return 4 * (program.source.names.text.size() + program.image.names.text.size());
}

}  // namespace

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
      demangled_(RoomForDemangled(program())),
      facts_by_type_(program().types.types.size()),
      layout_hash_(index_->program().types) {}

uint64_t LoadedIndex::memory_size() const {
  return index_->memory_size() + RoomForDemangled(program());
}

bool LoadedIndex::WasAltered() const {
  if (index_->HasLostPages()) return true;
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

const LoadedIndex::TypeFacts& LoadedIndex::WorkOutFacts(TypeId type) const {
  std::atomic<const TypeFacts*>& known = SlotOf(type);
  const TypeGraph& types = program().types;
  std::string name = Utf8Text(TypeName(types, type));
  const std::lock_guard lock(mutex_);
  if (known == nullptr) {
    known =
        &facts_.emplace_back(TypeFacts{std::move(name), types.SizeOf(type), layout_hash_(type)});
  }
  return *known;
}

}  // namespace typesight
