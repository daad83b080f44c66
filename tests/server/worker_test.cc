#include "server/daemon/worker/worker.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "server/daemon/worker/child_file_reader.h"
#include "server/daemon/worker/sandbox.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

using testing::HasSubstr;

// A command that reports INVALID_ARGUMENT.
std::string Failure(const std::string& message) {
  return "echo \"result { code: 3 message: '" + message + "' }\"";
}

// Stands a shell script in for the indexer.
class WorkerTest : public testing::Test {
 protected:
  absl::Status Index(const std::string& script, absl::Duration time_limit = absl::Minutes(1)) {
    bench_.Write("indexer", "#!/bin/sh\n" + script + "\n");
    bench_.Run("chmod +x indexer");
    const Worker worker({.program = bench_ / "indexer", .time_limit = time_limit}, bench_.root(),
                        stop_.get_token());
    const auto progress = [&](std::string_view phase, double) {
      if (phase == "stop me") stop_.request_stop();
    };
    return worker.Index({.executable = "/private/place/prog"}, false, progress).status();
  }

  Workbench bench_;
  std::stop_source stop_;
};

TEST_F(WorkerTest, ACrashIsTheBinarysFault) {
  EXPECT_EQ(Index("ulimit -c 0; echo oops >&2; kill -SEGV $$"),
            absl::FailedPreconditionError("the indexer crashed (Segmentation fault): oops"));
  EXPECT_EQ(Index("exit 0"), absl::FailedPreconditionError("the indexer crashed (exit status 0)"));
}

TEST_F(WorkerTest, BeingKilledMayPass) { EXPECT_TRUE(absl::IsUnavailable(Index("kill -KILL $$"))); }

TEST_F(WorkerTest, SoMayALackOfThreadsAndAFileThatWasCut) {
  EXPECT_TRUE(absl::IsUnavailable(
      Index("ulimit -c 0; echo 'what(): Resource temporarily unavailable'; kill -ABRT $$")));
  EXPECT_TRUE(absl::IsUnavailable(Index("ulimit -c 0; kill -BUS $$")));
}

TEST_F(WorkerTest, AFileThatEndsItsReaderGetsTheBlameAlone) {
  bench_.Write("reader", R"(#!/bin/sh
ulimit -c 0
echo 'identity { has_code: true }'
case $2 in *cut*) kill -BUS $$ ;; esac
echo 'result {}'
)");
  bench_.Run("chmod +x reader");
  const std::vector<std::filesystem::path> files = {"first", "cut", "last"};
  const auto found = ChildFileReader({.program = bench_ / "reader"}).Identify(files);
  ASSERT_EQ(found.size(), 3);
  EXPECT_TRUE(found[0].value().has_code);
  EXPECT_TRUE(absl::IsUnavailable(found[1].status()));
  EXPECT_TRUE(found[2].value().has_code);
}

TEST_F(WorkerTest, AHangIsEnded) {
  EXPECT_THAT(Index("exec /bin/sleep 1000", absl::Milliseconds(50)).ToString(),
              HasSubstr("--build-timeout"));
  EXPECT_TRUE(
      absl::IsCancelled(Index(R"(echo 'progress { phase: "stop me" }'; exec /bin/sleep 1000)")));
}

TEST_F(WorkerTest, ErrorsDoNotShowWhereFilesAreKept) {
  EXPECT_EQ(Index(Failure("/private/place/prog is cut short")),
            absl::InvalidArgumentError("prog is cut short"));
}

TEST_F(WorkerTest, ItInheritsNoSecretsAndNoFiles) {
  setenv("TYPESIGHT_TEST_SECRET", "s3cret", 1);
  const int inheritable = fcntl(STDOUT_FILENO, F_DUPFD, 77);
  EXPECT_EQ(Index("[ -e /dev/fd/77 ] || " + Failure("secret=$TYPESIGHT_TEST_SECRET")),
            absl::InvalidArgumentError("secret="));
  close(inheritable);
}

// Says on standard error what a process in the sandbox can do.
[[noreturn]] void ProbeSandbox(const Workbench& bench) {
  const absl::Status entered = EnterSandbox(
      {.memory = uint64_t{1} << 30, .writable = bench / "scratch", .readable = {bench / "input"}});
  std::string can = entered.ToString();
  if (std::ifstream(bench / "input")) can += " read-input";
  if (std::ofstream(bench / "scratch/index")) can += " write-scratch";
  if (socket(AF_INET, SOCK_STREAM, 0) >= 0 || socket(AF_UNIX, SOCK_STREAM, 0) >= 0) {
    can += " socket";
  }
  if (kill(getppid(), 0) == 0) can += " signal";
  if (std::ifstream(bench / "key")) can += " read-key";
  if (std::ofstream(bench / "input")) can += " write-input";
  if (open((bench / "input").c_str(), O_RDONLY | O_TRUNC) >= 0) can += " empty-input";
  execl("/bin/false", "false", nullptr);
  fprintf(stderr, "<%s>", can.c_str());
  _exit(0);
}

TEST(SandboxDeathTest, LeavesNoNetworkAndNoOtherProcess) {
  const Workbench bench;
  bench.Run("mkdir scratch; touch input");
  EXPECT_EXIT(ProbeSandbox(bench), testing::ExitedWithCode(0),
              "<OK read-input write-scratch( write-input)?>");
}

TEST(SandboxDeathTest, LeavesOnlyTheInputsAndTheScratchFolder) {
  if (!CanConfineFiles()) GTEST_SKIP() << "this kernel has no Landlock";
  const Workbench bench;
  bench.Run("mkdir scratch; touch input key");
  EXPECT_EXIT(ProbeSandbox(bench), testing::ExitedWithCode(0), "<OK read-input write-scratch>");
}

}  // namespace
}  // namespace typesight
