// Whether an event's samples are on the instruction that caused them, or skid to the next one.
// Every format's events are judged here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "typesight/v1/address_form.pb.h"

namespace typesight {

enum class Precision : uint8_t {
  kSkids,
  kExact,
  // perf's `:P` asks for the best that the CPU has. On x86-64 that is PEBS or IBS, and elsewhere
  // it is the ordinary interrupt.
  kExactOnX86,
};

// `cpu` is that of the sampled binary.
constexpr bool IsExact(Precision precision, v1::Cpu cpu) {
  return precision == Precision::kExact ||
         (precision == Precision::kExactOnX86 && cpu == v1::CPU_X86_64);
}

// What a perf.data file says of an event.
struct RecordedEvent {
  std::string_view name;
  uint32_t type = 0;  // As in perf_event_attr.
  uint64_t config = 0;
  bool is_from_trace = false;  // Its samples were decoded from a hardware trace.
  std::string_view machine;    // As `uname -m` prints it.
};

// Of the samples that lack the kernel's exact flag, which PEBS and IBS set and no other PMU does.
Precision PrecisionOf(const RecordedEvent& event);

// For a format that has only the name that perf gave the event.
Precision PrecisionByName(std::string_view name);

// What a report says of a precision that is only taken from a name. Empty for an event that skids,
// since the report marks those as approximate.
std::string DescribeAssumption(Precision precision);

}  // namespace typesight
