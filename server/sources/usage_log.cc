#include "server/sources/usage_log.h"

#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "server/sources/store_layout.h"

namespace typesight {
namespace {

constexpr std::string_view kUploadedPrefix = "uploaded-";
constexpr std::string_view kUsedPrefix = "used-";

absl::CivilDay Today() { return absl::ToCivilDay(absl::Now(), absl::UTCTimeZone()); }

std::optional<absl::CivilDay> DayInKey(const std::string& key, std::string_view event) {
  const std::string name = NameInKey(key);
  absl::CivilDay day;
  if (name.starts_with(event) && absl::ParseCivilTime(name.substr(event.size()), &day)) return day;
  return std::nullopt;
}

void AddRecord(const std::string& key, Usage& usage) {
  usage.uploaded = std::max(usage.uploaded, DayInKey(key, kUploadedPrefix));
  usage.used = std::max(usage.used, DayInKey(key, kUsedPrefix));
}

}  // namespace

// The new record is written before the old ones go, so that a crash leaves at least one.
absl::Status UsageLog::Record(const BuildId& id, std::string_view event, absl::CivilDay day) {
  const std::string folder = FolderOf(kUsageFolder, id);
  absl::Status created =
      objects_.Create(fmt::format("{}{}{}", folder, event, absl::FormatCivilTime(day)), "");
  if (!created.ok()) return absl::IsAlreadyExists(created) ? absl::OkStatus() : created;
  for (const auto& object : objects_.List(folder).value_or(std::vector<ObjectStore::Object>())) {
    if (DayInKey(object.key, event).value_or(day) < day) objects_.Remove(object.key).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status UsageLog::RecordUpload(const BuildId& id) {
  return Record(id, kUploadedPrefix, Today());
}

void UsageLog::NoteUse(const BuildId& id) {
  const absl::CivilDay today = Today();
  const std::lock_guard lock(mutex_);
  if (std::exchange(noted_[id], today) != today) unwritten_[id] = today;
}

absl::Status UsageLog::Flush() {
  while (true) {
    const std::lock_guard flushing(flush_mutex_);
    std::unique_lock lock(mutex_);
    if (unwritten_.empty()) return absl::OkStatus();
    const auto [id, day] = *unwritten_.begin();
    lock.unlock();
    RETURN_IF_ERROR(Record(id, kUsedPrefix, day));
    lock.lock();
    if (unwritten_.at(id) == day) unwritten_.erase(id);
  }
}

void UsageLog::AddNotedUse(const BuildId& id, Usage& usage) {
  const std::lock_guard lock(mutex_);
  if (const auto noted = noted_.find(id); noted != noted_.end()) {
    usage.used = std::max(usage.used, std::optional(noted->second));
  }
}

absl::StatusOr<Usage> UsageLog::Of(const BuildId& id) {
  ASSIGN_OR_RETURN(const auto objects, objects_.List(FolderOf(kUsageFolder, id)));
  Usage usage;
  for (const ObjectStore::Object& object : objects) AddRecord(object.key, usage);
  AddNotedUse(id, usage);
  return usage;
}

absl::StatusOr<absl::btree_map<BuildId, Usage>> UsageLog::List(const BuildId& after,
                                                               const BuildId& last) {
  absl::btree_map<BuildId, Usage> usages;
  const auto add = [&](const ObjectStore::Object& object) {
    const std::optional<BuildId> id = OwnerOfKey(object.key);
    if (id && !last.empty() && *id > last) return false;
    if (id) AddRecord(object.key, usages[*id]);
    return true;
  };
  RETURN_IF_ERROR(objects_.Walk(std::string(kUsageFolder), KeyAfter(kUsageFolder, after), add, {}));
  for (auto& [id, usage] : usages) AddNotedUse(id, usage);
  return usages;
}

absl::Status UsageLog::Forget(const BuildId& id) {
  const std::lock_guard flushing(flush_mutex_);
  std::unique_lock lock(mutex_);
  noted_.erase(id);
  unwritten_.erase(id);
  lock.unlock();
  return objects_.RemoveAll(FolderOf(kUsageFolder, id)).status();
}

}  // namespace typesight
