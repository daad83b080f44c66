#include "server/daemon/worker/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read_until.hpp>
#include <csignal>
#include <cstdlib>

#include "absl/cleanup/cleanup.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

namespace asio = boost::asio;

constexpr size_t kMaxChildLine = 64 << 10;

std::vector<char*> NullEnded(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

absl::StatusOr<pid_t> Spawn(const ChildCommand& command, const FileDescriptor& output) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&files, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, output.get(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // Without our terminal, it gets no Ctrl-C that is meant to drain the daemon.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::vector<std::string> environment = command.environment;
  if (const char* path = std::getenv("LD_LIBRARY_PATH")) {
    environment.push_back(std::string("LD_LIBRARY_PATH=") + path);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, command.program.c_str(), &files, &attributes,
                                NullEnded(command.arguments).data(), NullEnded(environment).data());
  if (error != 0) return FileError("run", command.program, {error, std::generic_category()});
  return child;
}

// Passes on the lines of a pipe until it is closed.
class LineReader {
 public:
  LineReader(asio::io_context& io, int descriptor, const ChildCommand& command)
      : pipe_(io, descriptor), command_(command) {}

  bool is_done() const { return is_done_; }

  void Read() {
    asio::async_read_until(pipe_, asio::dynamic_buffer(text_, kMaxChildLine), '\n',
                           [this](const boost::system::error_code& error, size_t length) {
                             is_done_ = error.failed();
                             if (is_done_) return;
                             command_.on_line(std::string_view(text_).substr(0, length - 1));
                             text_.erase(0, length);
                             Read();
                           });
  }

 private:
  asio::posix::stream_descriptor pipe_;
  const ChildCommand& command_;
  std::string text_;
  bool is_done_ = false;
};

absl::StatusOr<int> Supervise(const ChildCommand& command) {
  asio::io_context io;
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return FileError("make a pipe to", command.program);
  FileDescriptor output(ends[1]);
  LineReader reader(io, ends[0], command);
  ASSIGN_OR_RETURN(const pid_t child, Spawn(command, output));
  output = FileDescriptor();

  reader.Read();
  const std::stop_callback on_stop(command.stop, [&] { io.stop(); });
  io.run_for(absl::ToChronoMilliseconds(std::min(command.time_limit, absl::Hours(24 * 365))));

  // The pipe closes when the child is already past choosing its status, so this cannot change it.
  kill(child, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (reader.is_done()) return status;
  return command.stop.stop_requested() ? absl::CancelledError("it was no longer wanted")
                                       : absl::DeadlineExceededError("it took too long");
}

}  // namespace

absl::StatusOr<int> RunChild(const ChildCommand& command) {
  try {
    return Supervise(command);
  } catch (const boost::system::system_error& error) {  // Out of file descriptors.
    return FileError("run", command.program, error.code());
  }
}

}  // namespace typesight
