// A plugin for qemu-user that counts how often each instruction of the main program runs, and which
// store wrote the bytes that each load reads. Its one argument is out=FILE. It writes lines of
//   R INSTRUCTION COUNT
//   P STORE LOAD COUNT
// in which instructions go by their distance from the start of the program's code.
#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

// Debian ships no qemu-plugin.h.
extern "C" {
using PluginId = uint64_t;
using Word = uint64_t;
struct Block;
struct Instruction;
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*)(PluginId, Block*));
void qemu_plugin_register_vcpu_mem_cb(Instruction*, void (*)(unsigned, uint32_t, Word, void*),
                                      int flags, int directions, void*);
void qemu_plugin_register_vcpu_insn_exec_cb(Instruction*, void (*)(unsigned, void*), int flags,
                                            void*);
void qemu_plugin_register_vcpu_syscall_cb(PluginId,
                                          void (*)(PluginId, unsigned, int64_t, Word, Word, Word,
                                                   Word, Word, Word, Word, Word));
void qemu_plugin_register_atexit_cb(PluginId, void (*)(PluginId, void*), void*);
size_t qemu_plugin_tb_n_insns(const Block*);
Instruction* qemu_plugin_tb_get_insn(const Block*, size_t);
Word qemu_plugin_insn_vaddr(const Instruction*);
unsigned qemu_plugin_mem_size_shift(uint32_t);
bool qemu_plugin_mem_is_store(uint32_t);
Word qemu_plugin_start_code();
Word qemu_plugin_end_code();
int qemu_plugin_version = 1;
}

namespace {

constexpr Word kTracedPageSize = 4096;
constexpr int kLoadsAndStores = 3;
// Narrower accesses are often of bit-fields, which share their bytes.
constexpr unsigned kNarrowestPaired = 4;
// The kernel may fill in a struct of this size behind any argument of a system call.
constexpr Word kLargestKernelStruct = 256;

// The store that starts at one byte of memory. A width of 0 is none.
struct Writer {
  uint32_t instruction : 27 = 0;
  uint32_t width : 5 = 0;
};

struct Trace {
  Writer& WriterOf(Word address) {
    return pages[address / kTracedPageSize][address % kTracedPageSize];
  }

  void Forget(Word address, Word size) {
    for (Word at = address; at < address + size; ++at) WriterOf(at) = {};
  }

  std::string path;
  std::vector<uint64_t> runs;  // By instruction.
  std::mutex mutex;
  std::unordered_map<Word, std::array<Writer, kTracedPageSize>> pages;
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> pairs;
};

Trace* trace = nullptr;

// `runs` is the instruction's counter, or null in a library.
void OnAccess(unsigned /*cpu*/, uint32_t info, Word address, void* runs) {
  const unsigned width = 1U << qemu_plugin_mem_size_shift(info);
  const uint32_t instruction =
      runs != nullptr ? static_cast<uint64_t*>(runs) - trace->runs.data() : 0;
  const std::lock_guard lock(trace->mutex);
  Writer& writer = trace->WriterOf(address);
  if (qemu_plugin_mem_is_store(info)) {
    trace->Forget(address, width);
    if (runs != nullptr) writer = {instruction, width};
  } else if (runs != nullptr && width >= kNarrowestPaired && writer.width == width) {
    ++trace->pairs[{uint32_t{writer.instruction}, instruction}];
  }
}

void OnSystemCall(PluginId /*id*/, unsigned /*cpu*/, int64_t number, Word a, Word b, Word c, Word d,
                  Word /*e*/, Word /*f*/, Word /*g*/, Word /*h*/) {
  const std::lock_guard lock(trace->mutex);
  if (number == SYS_read || number == SYS_pread64) trace->Forget(b, c);
  for (const Word argument : {a, b, c, d}) {
    if (trace->pages.contains(argument / kTracedPageSize))
      trace->Forget(argument, kLargestKernelStruct);
  }
}

void OnTranslation(PluginId /*id*/, Block* block) {
  if (trace->runs.empty()) trace->runs.resize(qemu_plugin_end_code() - qemu_plugin_start_code());
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
    Instruction* instruction = qemu_plugin_tb_get_insn(block, i);
    const Word offset = qemu_plugin_insn_vaddr(instruction) - qemu_plugin_start_code();
    uint64_t* runs = offset < trace->runs.size() ? &trace->runs[offset] : nullptr;
    const auto count = [](unsigned /*cpu*/, void* counter) { ++*static_cast<uint64_t*>(counter); };
    if (runs != nullptr) qemu_plugin_register_vcpu_insn_exec_cb(instruction, count, 0, runs);
    qemu_plugin_register_vcpu_mem_cb(instruction, OnAccess, 0, kLoadsAndStores, runs);
  }
}

void OnExit(PluginId /*id*/, void* /*data*/) {
  std::ofstream out(trace->path);
  for (size_t i = 0; i < trace->runs.size(); ++i) {
    if (trace->runs[i] != 0) out << "R " << i << ' ' << trace->runs[i] << '\n';
  }
  for (const auto& [pair, count] : trace->pairs) {
    out << "P " << pair.first << ' ' << pair.second << ' ' << count << '\n';
  }
}

}  // namespace

extern "C" int qemu_plugin_install(PluginId id, const void* /*info*/, int /*count*/,
                                   char** arguments) {
  trace =
      new Trace{.path = arguments[0] + std::strlen("out=")};  // It must outlast all exit handlers.
  qemu_plugin_register_vcpu_tb_trans_cb(id, OnTranslation);
  qemu_plugin_register_vcpu_syscall_cb(id, OnSystemCall);
  qemu_plugin_register_atexit_cb(id, OnExit, nullptr);
  return 0;
}
