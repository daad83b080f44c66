// Small profiles in the formats that have no writer here, for tests and as seeds for fuzzing.
#pragma once

#include <string>

#include "tests/profile/perf_writer.h"

namespace typesight {

inline constexpr char kSmallCallgrind[] = R"(# callgrind format
pid: 7
cmd:  ./app 1
positions: instr line
events: Ir Dr Dw

ob=(1) /app
fl=(1) app.c
fn=(1) main
0x10 3 1 0 2
cob=(2) /lib
cfn=(2) walk'2
calls=1 0x500 9
* * 900 900
+4 +1 1 5
jcnd=1/1 +32 0
* 0
-2 * 1 3

ob=(2)
fn=(2)
0x500 9 900 900
totals: 903 908 2
)";

inline std::string SmallGperftools() {
  return Words(0, 3, 0, 1000, 0) + Words(5, 2, 0x7010, 0x7020) + Words(2, 1, 0x7010) +
         Words(1, 1, 0x9000) + Words(0, 1, 0) +
         "build=/my app\n7000-8000 r-xp 00001000 08:01 42   $build\n9000-a000 rw-p 0 00:00 0\n";
}

// An SPE record of a load in user mode. `more` are further packets.
inline std::string SpeLoad(uint64_t address, uint64_t ticks, const std::string& more = "") {
  return "\xb0" + Words(address | uint64_t{1} << 63) + Packed('\x49', '\0') + more + "\x71" +
         Words(ticks);
}

// Process 7 runs /old and then /new on CPU 0, with thread 9 of process 8 in between. The trace
// comes some rounds after all that, and its counter ticks twice in a nanosecond.
inline PerfWriter SpeRecording(const std::string& trace) {
  PerfWriter perf;
  perf.events[0].type = 8;
  perf.events[0].sample_period = 1024;
  perf.events[0].sample_type |= PERF_SAMPLE_CPU;
  const auto add = [&](uint64_t time, uint32_t tid, uint32_t type, uint16_t misc,
                       const std::string& body) {
    perf.Add(type, misc, body + Packed(tid, tid) + Words(time, 0));
  };
  const auto map = [&](uint64_t time, uint32_t pid, const char* path) {
    add(time, pid, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
        Packed(pid, pid) + Words(0x1000, 0x1000, 0) + PaddedText(path));
  };
  perf.Add(79, 0, Words(1, 1, 0));
  perf.Add(70, 0, Words(4, 8, 1));
  map(1, 7, "/old");
  map(2, 8, "/other");
  add(3, 8, PERF_RECORD_FORK, 0, Packed(8, 8, 9, 8) + Words(3));
  add(10, 7, PERF_RECORD_SWITCH, 0, "");
  add(20, 9, PERF_RECORD_SWITCH, 0, "");
  add(30, 7, PERF_RECORD_SWITCH, 0, "");
  map(40, 7, "/new");
  add(50, 7, PERF_RECORD_EXIT, 0, Packed(7, 1, 7, 1) + Words(50));
  for (int round = 0; round < 4; ++round) perf.EndRound();
  perf.Add(71, 0, Words(trace.size(), 0, 0) + Packed(0, -1, 0, 0));
  perf.records += trace;
  perf.Add(80, 0, Words(9) + Packed(24) + PaddedText("0x00000000410fd0c0"));
  return perf;
}

}  // namespace typesight
