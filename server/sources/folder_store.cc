#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/status_macros.h"
#include "server/sources/object_store.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

absl::Status Sync(const fs::path& path) {
  ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_RDONLY));
  return fsync(file.get()) == 0 ? absl::OkStatus() : FileError("write", path);
}

class StoreInFolder final : public ObjectStore {
 public:
  explicit StoreInFolder(const fs::path& root) : root_(root), staging_(root / "tmp") {
    ScratchDir::Sweep(staging_);
  }

  bool is_remote() const override { return false; }

  absl::Status Walk(const std::string& folder, const std::string& after,
                    absl::FunctionRef<bool(const Object&)> visit,
                    const std::stop_token& /*stop*/) override {
    return WalkWhile(folder, after, visit).status();
  }

  absl::StatusOr<ScratchDir> NewStaging() override { return ScratchDir::Under(staging_); }

  absl::Status Put(const std::string& key, const fs::path& file) override {
    RETURN_IF_ERROR(Sync(file));
    RETURN_IF_ERROR(MoveInto(file, root_ / key));
    return SyncFoldersOf(key);
  }

  absl::Status Create(const std::string& key, std::string_view text) override {
    const fs::path path = root_ / key;
    ASSIGN_OR_RETURN(const FileDescriptor file, CreateNewFile(path));
    if (!WriteAll(file.get(), text)) {
      absl::Status error = FileError("write", path);
      Remove(key).IgnoreError();
      return error;
    }
    return SyncFoldersOf(key);
  }

  absl::StatusOr<std::string> Read(const std::string& key) override {
    return ReadFile(root_ / key);
  }

  absl::StatusOr<fs::path> Get(const std::string& key, const fs::path& /*scratch*/,
                               const std::stop_token& /*stop*/) override {
    return root_ / key;
  }

  absl::Status Remove(const std::string& key) override {
    const fs::path path = root_ / key;
    if (unlink(path.c_str()) != 0) {
      return errno == ENOENT ? absl::OkStatus() : FileError("remove", path);
    }
    const bool was_last = rmdir(path.parent_path().c_str()) == 0;
    return Sync(was_last ? path.parent_path().parent_path() : path.parent_path());
  }

 private:
  // Each folder on the way may be as new as the file.
  absl::Status SyncFoldersOf(const std::string& key) {
    for (fs::path folder = key; !folder.empty();) {
      folder = folder.parent_path();
      RETURN_IF_ERROR(Sync(root_ / folder));
    }
    Sync(root_ / "..").IgnoreError();  // One that we may not read was not made by us.
    return absl::OkStatus();
  }

  // Returns whether to go on.
  absl::StatusOr<bool> WalkWhile(const std::string& folder, const std::string& after,
                                 absl::FunctionRef<bool(const Object&)> visit) {
    ASSIGN_OR_RETURN(const auto entries, ListFolder(root_ / folder));
    std::vector<std::string> keys;
    std::error_code error;
    for (const fs::directory_entry& entry : entries) {
      const bool is_folder = entry.is_directory(error);
      std::string key = folder + entry.path().filename().string() + (is_folder ? "/" : "");
      if (key > after || (is_folder && after.starts_with(key))) keys.push_back(std::move(key));
    }
    std::ranges::sort(keys);
    for (const std::string& key : keys) {
      if (key.ends_with('/')) {
        ASSIGN_OR_RETURN(const bool goes_on, WalkWhile(key, after, visit));
        if (!goes_on) return false;
      } else if (const uint64_t size = fs::file_size(root_ / key, error); !error) {
        if (!visit({key, size})) return false;
      }
    }
    return true;
  }

  const fs::path root_;
  const fs::path staging_;
};

}  // namespace

std::unique_ptr<ObjectStore> FolderStore(const fs::path& root) {
  return std::make_unique<StoreInFolder>(root);
}

}  // namespace typesight
