#include "server/sources/sources.h"

#include "core/base/status_macros.h"

namespace typesight {

Sources::Sources(std::unique_ptr<ObjectStore> objects, BinaryDirs::Options folders,
                 const FileReader& reader, std::function<void(const BuildId&)> on_change)
    : store_(std::move(objects)),
      folders_(std::move(folders), reader),
      on_change_(std::move(on_change)) {
  folders_.Scan({}, [](const BuildId&) {});
}

absl::StatusOr<Inputs> Sources::Choose(const BuildId& id, const Store::Uploads& uploads) {
  // Uploads come first, so that one can take the place of a broken file in a folder.
  Inputs inputs = InputsFrom(uploads);
  folders_.Offer(id, inputs);
  RETURN_IF_ERROR(AddAlt(id, inputs));
  return inputs;
}

absl::Status Sources::AddAlt(const BuildId& id, Inputs& inputs) {
  if ((inputs.missing() & kHasAlt) == 0) return absl::OkStatus();
  const BuildId& alt_id = inputs.debug->traits.alt_id;
  ASSIGN_OR_RETURN(const Store::Uploads uploads, store_.UploadsOf(alt_id));
  if (IsAltFile(uploads)) {
    inputs.alt = uploads.front().file;
  } else {
    inputs.alt = folders_.AltFor(id, *inputs.debug);
  }
  if (!inputs.alt) {
    const std::lock_guard lock(mutex_);
    waiting_for_alt_[alt_id].insert(id);
  }
  return absl::OkStatus();
}

void Sources::NoteUse(const BuildId& id, const Inputs& inputs) {
  if (inputs.uploads != 0) store_.usage().NoteUse(id);
  if (inputs.alt && inputs.alt->source == FileSource::kUpload) {
    store_.usage().NoteUse(inputs.debug->traits.alt_id);
  }
}

absl::Status Sources::FetchUploads(Inputs& inputs, const std::filesystem::path& scratch,
                                   const std::stop_token& stop) {
  const SourceFile* previous = nullptr;
  for (std::optional<SourceFile>* file :
       {&inputs.executable, &inputs.debug, &inputs.symbols, &inputs.alt, &inputs.dwp}) {
    if (!*file || (*file)->source != FileSource::kUpload) continue;
    if (previous && previous->key == (*file)->key) {
      *file = *previous;
    } else {
      RETURN_IF_ERROR(store_.Fetch(**file, scratch, stop));
    }
    previous = &**file;
  }
  return absl::OkStatus();
}

void Sources::Rescan(absl::Duration patience) {
  folders_.Scan(patience, [this](const BuildId& id) { NoteChange(id); });
}

absl::Status Sources::Survey(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::vector<BuildId> added, store_.roster().Refresh(stop));
  for (const BuildId& id : added) NoteChange(id);
  return absl::OkStatus();
}

void Sources::NoteChange(const BuildId& id) {
  on_change_(id);
  std::unique_lock lock(mutex_);
  const auto waiting = waiting_for_alt_.extract(id);
  lock.unlock();
  if (!waiting) return;
  for (const BuildId& dependent : waiting.mapped()) on_change_(dependent);
}

}  // namespace typesight
