// Writes perf.data by hand, for what this machine's perf cannot record.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>
#include <vector>

namespace typesight {

template <typename... Numbers>
std::string Packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  return bytes;
}

template <typename... Numbers>
std::string Words(Numbers... numbers) {
  return Packed(static_cast<uint64_t>(numbers)...);
}

inline std::string PerfRecord(uint32_t type, uint16_t misc, const std::string& body) {
  return Packed(type, misc, static_cast<uint16_t>(body.size() + 8)) + body;
}

inline std::string PaddedText(const std::string& text) {
  return text + std::string(8 - text.size() % 8, '\0');
}

// Event n has the id 100 + n. The records are those of the default event.
struct PerfWriter {
  static constexpr uint64_t kFields =
      PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;

  static perf_event_attr Event(uint64_t fields = kFields,
                               uint64_t config = PERF_COUNT_SW_CPU_CLOCK) {
    perf_event_attr event{
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(event), .config = config, .sample_type = fields};
    event.sample_id_all = 1;
    return event;
  }

  void Add(uint32_t type, uint16_t misc, const std::string& body) {
    records += PerfRecord(type, misc, body);
  }

  void AddTimed(uint64_t time, uint32_t type, uint16_t misc, const std::string& body) {
    Add(type, misc, body + Words(0, time));
  }

  void Sample(uint64_t time, uint32_t pid, uint64_t ip, uint16_t misc = PERF_RECORD_MISC_USER) {
    Add(PERF_RECORD_SAMPLE, misc, Packed(ip, pid, pid) + Words(time, 10));
  }

  void Map(uint64_t time, uint32_t pid, uint64_t start, uint64_t size, uint64_t offset,
           const std::string& path, uint16_t misc = PERF_RECORD_MISC_USER) {
    AddTimed(time, PERF_RECORD_MMAP, misc,
             Packed(pid, pid, start, size, offset) + PaddedText(path));
  }

  // `file` is the 24 bytes that say which file it is.
  void Map2(uint64_t time, uint32_t pid, uint64_t start, const std::string& file,
            const std::string& path, uint16_t misc = 0) {
    AddTimed(time, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | misc,
             Packed(pid, pid) + Words(start, 0x1000, 0) + file + Words(0) + PaddedText(path));
  }

  void Fork(uint64_t time, uint32_t parent, uint32_t pid) {
    AddTimed(time, PERF_RECORD_FORK, 0, Packed(pid, parent, pid, parent, time));
  }

  void Exec(uint64_t time, uint32_t pid, const std::string& name) {
    AddTimed(time, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
             Packed(pid, pid) + PaddedText(name));
  }

  void EndRound() { Add(68, 0, ""); }

  void ListBuildId(const std::string& path, std::string id, uint16_t misc = PERF_RECORD_MISC_USER) {
    id.resize(24);
    build_ids += PerfRecord(67, misc, Packed(int32_t{-1}) + id + PaddedText(path));
  }

  std::string Pipe() const {
    std::string bytes = "PERFILE2" + Words(16);
    for (size_t n = 0; n < events.size(); ++n) {
      bytes += PerfRecord(64, 0, Packed(events[n]) + Words(100 + n));
    }
    return bytes + records + build_ids;
  }

  // Its attributes are longer than any that exist yet.
  std::string File() const {
    constexpr size_t kHeader = 104;
    constexpr size_t kAttribute = 256;
    std::string ids;
    std::string table;
    for (size_t n = 0; n < events.size(); ++n) {
      table += Packed(events[n]) + std::string(kAttribute - sizeof(events[n]), '\0') +
               Words(kHeader + ids.size(), 8);
      ids += Words(100 + n);
    }
    const size_t data = kHeader + ids.size() + table.size();
    return "PERFILE2" +
           Words(kHeader, kAttribute + 16, kHeader + ids.size(), table.size(), data, records.size(),
                 0, 0, 1 << 2, 0, 0, 0) +
           ids + table + records + Words(data + records.size() + 16, build_ids.size()) + build_ids;
  }

  std::vector<perf_event_attr> events = {Event()};
  std::string records;
  std::string build_ids;
};

}  // namespace typesight
