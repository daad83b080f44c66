#include "core/program/image.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

#include "core/dwarf/frames.h"
#include "core/elf/binary.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

class ImageTest : public testing::Test {
 protected:
  void Load(std::string_view name) {
    const auto binary = Binary::Open({.executable = bench_ / name}, 1).value();
    image_ = binary->ReadImage();
    ReadFrames(*binary, image_);
  }

  void Assemble(std::string_view source, std::string_view flags = "") {
    bench_.Write("a.s", source);
    bench_.Run(fmt::format("gcc -nostdlib -static -Wl,-e0 a.s -o a {}", flags));
    Load("a");
  }

  Address At(std::string_view name) { return image_.AddressOf(name).value(); }

  std::string_view NameAt(Address address) {
    const Symbol* symbol = image_.SymbolAt(address);
    return symbol != nullptr ? image_.names[symbol->name] : "-";
  }

  size_t CountSlots(Address target, RelocationKind kind) {
    return std::ranges::count_if(image_.relocations.Whole(), [&](const Relocation& relocation) {
      return relocation.target == target && relocation.kind == kind;
    });
  }

  Workbench bench_;
  Image image_;
};

TEST_F(ImageTest, SymbolsMayNestOrLackASize) {
  Assemble(R"(
    .type outer, @function; .type inner, @function; .type alias, @function; .globl outer
    alias: outer: nop
    label: nop
    inner: nop; .size inner, 1
    nop; .size outer, 4; .size alias, 4
    int3
    __pfx_bare: nop; .size __pfx_bare, 1
    bare: nop; nop
    last: nop
  )");
  std::vector<std::string_view> names(10);
  for (size_t offset = 0; offset < names.size(); ++offset) {
    names[offset] = NameAt(At("outer") + offset);
  }
  EXPECT_THAT(names, testing::ElementsAre("outer", "outer", "inner", "outer", "-", "-", "bare",
                                          "bare", "last", "-"));
  EXPECT_EQ(At("label"), At("alias") + 1);
}

TEST_F(ImageTest, ReadsAKernelsTables) {
  for (const std::string_view handler_data : {".long 1", ""}) {
    Assemble(fmt::format(R"(
      branch: nop; fault: nop; taken: nop; fixup: nop
      .section .rodata.k, "aw"
      .globl constant, __start___jump_table, __stop___jump_table
      .globl __start_ro_after_init, __end_ro_after_init
      constant: .quad taken
      __start_ro_after_init: __start___jump_table: .long branch - ., taken - .; .quad 0
      __end_ro_after_init: __stop___jump_table:
      .section __ex_table, "a"
      .rept 6; .long fault - ., fixup - .; {}; .endr
    )",
                         handler_data),
             "-w");
    EXPECT_TRUE(image_.traits().is_kernel);
    EXPECT_EQ(image_.PointerAt(At("constant")), At("taken"));
    EXPECT_EQ(image_.SectionAt(At("__start_ro_after_init"))->kind, SectionKind::kData);
    ASSERT_EQ(image_.hidden_edges.size(), 7);
    EXPECT_EQ(image_.HiddenEdgesIn({At("branch"), At("fault")}).back().destination, At("taken"));
    EXPECT_EQ(image_.HiddenEdgesIn({At("fault"), At("taken")}).front().destination, At("fixup"));
  }
}

TEST_F(ImageTest, FindsLandingPads) {
  bench_.Write("a.cc", R"(
    void risky(); void undo();
    extern "C" void guarded() { try { risky(); } catch (...) { undo(); } })");
  bench_.Run("g++ -O1 -shared -fPIC a.cc -o a");
  Load("a");
  ASSERT_GT(image_.hidden_edges.size(), 0);
  const HiddenEdge& edge = image_.hidden_edges[0];
  EXPECT_EQ(image_.BytesAt(edge.begin).front(), 0xe8);  // A call.
  EXPECT_EQ(edge.length, 5);
  EXPECT_EQ(NameAt(edge.destination), "guarded");
}

TEST_F(ImageTest, ReadsSymbolsOfOtherCpus) {
  bench_.Write("a.c", "int twice(int x) { return 2 * x; }");
  for (const std::string_view target : {"i386-linux", "powerpc-linux", "armv7-linux -mthumb"}) {
    bench_.Run(fmt::format("clang-19 -target {} -c a.c; ld.lld-19 -shared a.o -o a", target));
    Load("a");
    EXPECT_EQ(image_.traits().cpu, Cpu::kUnsupported);
    EXPECT_EQ(At("twice") % 2, 0);
    EXPECT_EQ(NameAt(At("twice") + 2), "twice");
  }
}

TEST_F(ImageTest, ReadsMiniDebugInfo) {
  bench_.Write("a.c", "static int hidden(void) { return 1; } int main(void) { return hidden(); }");
  bench_.Run(
      "gcc a.c -o a; objcopy --only-keep-debug a mini; xz mini; strip a -o bare;"
      "objcopy --add-section .gnu_debugdata=mini.xz bare small");
  Load("a");
  const Address hidden = At("hidden");
  Load("bare");
  EXPECT_EQ(NameAt(hidden), "-");
  Load("small");
  EXPECT_EQ(NameAt(hidden), "hidden");
}

// The parameter is the compiler.
class EveryCpuImageTest : public ImageTest, public testing::WithParamInterface<const char*> {
 protected:
  void Compile(std::string_view flags) {
    bench_.Write("a.c", R"(
      extern void imported(char *); extern int foreign;
      static void local(void) {}
      void exported(int size) { char a[size], b[999]; if (size > 3) imported(a); imported(b); }
      int framed(int n) { char b[200]; if (n) return 0; imported(b); return b[5]; }
      void *const table[] = {local, local, local, exported, &foreign + 2};
      __thread long before = 1, general = 2;
      __thread long initial __attribute__((tls_model("initial-exec")));
      long sum(void) { return general + initial; }
      long counter = 1;)");
    bench_.Run(fmt::format("{} -O2 -shared -fPIC a.c -o a {}", GetParam(), flags));
    Load("a");
  }
};

TEST_P(EveryCpuImageTest, RelocationsNameTheirTargets) {
  Compile("");
  EXPECT_FALSE(image_.traits().is_executable);
  EXPECT_EQ(image_.traits().tls_size, 24);
  EXPECT_TRUE(kImportAddresses.Contains(At("imported")));
  EXPECT_EQ(image_.SectionAt(At("table"))->kind, SectionKind::kReadOnly);
  EXPECT_TRUE(image_.BytesAt(At("counter")).empty());
  EXPECT_EQ(image_.PointerAt(At("table") + 16), At("local"));
  EXPECT_EQ(image_.PointerAt(At("table") + 24), At("exported"));
  EXPECT_EQ(image_.PointerAt(At("table") + 32), At("foreign") + 8);
  EXPECT_EQ(CountSlots(At("imported"), RelocationKind::kAddress), 1);
  EXPECT_EQ(CountSlots(At("initial"), RelocationKind::kThreadOffset), 1);
  EXPECT_EQ(CountSlots(At("general"), RelocationKind::kTlsIndex) +
                CountSlots(At("general"), RelocationKind::kTlsDescriptor),
            1);
}

TEST_P(EveryCpuImageTest, FrameRulesEqualLlvms) {
  for (const std::string_view flags :
       {"", "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"}) {
    Compile(flags);
    // Rows of "ADDRESS OFFSET", from lines such as "  0x1139: CFA=RSP+8: RIP=[CFA-8]".
    std::istringstream rows(bench_.Run(R"(llvm-dwarfdump-19 --debug-frame a |
        sed -nE 's/^ *0x([0-9a-f]+): CFA=[A-Za-z][A-Za-z0-9]*(\+([0-9]+))?(:.*)?$/\1 0\3/p')"));
    int count = 0;
    for (uint64_t address = 0, offset = 0; rows >> std::hex >> address >> std::dec >> offset;) {
      const FrameRule* rule = image_.FrameRuleAt(address);
      ASSERT_NE(rule, nullptr) << address;
      EXPECT_EQ(rule->offset, offset) << address;
      count += NameAt(address) == "framed";
    }
    EXPECT_GE(count, 3);
    EXPECT_EQ(image_.FrameRuleAt(At("table")), nullptr);
  }
}

INSTANTIATE_TEST_SUITE_P(Compilers, EveryCpuImageTest,
                         testing::Values("gcc",
                                         "gcc -Wl,-z,pack-relative-relocs -mtls-dialect=gnu2",
                                         "gcc -fvisibility=hidden", "clang-19 -fuse-ld=lld",
                                         "aarch64-linux-gnu-gcc", "powerpc64le-linux-gnu-gcc"));

}  // namespace
}  // namespace typesight
