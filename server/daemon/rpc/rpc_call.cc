#include "server/daemon/rpc/rpc_call.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "core/base/guarded.h"
#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "proto/limits.h"
#include "server/daemon/rpc/parsed_size.h"

namespace typesight {
namespace {

using google::protobuf::Message;
using Awaited = Watchdog::Awaited;
using Wire = grpc::SerializationTraits<Message>;

// What any call takes while it is answered, besides its messages: a stack, and a small reply.
constexpr uint64_t kBytesOfCall = 64 << 10;

// An upload and a reply get this much longer than their timeout for each byte.
constexpr absl::Duration kTimePerUploadedByte = absl::Microseconds(100);
constexpr absl::Duration kTimePerReplyByte = absl::Microseconds(1);

// A thread cannot raise its priority again, so the work gets one of its own.
absl::Status RunAtLowPriority(absl::FunctionRef<absl::Status()> work) {
  constexpr int kBulkNiceness = 10;
  const auto run = [work] {
    setpriority(PRIO_PROCESS, gettid(), kBulkNiceness);
    return work();
  };
  return std::async(std::launch::async, run).get();
}

// A request and its reply may have tens of thousands of parts.
google::protobuf::ArenaOptions CallArenaOptions() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = 4 << 10;
  options.max_block_size = 256 << 10;
  return options;
}

// One call, from its first header to its status. It reads a message, answers it, writes the reply
// if there is one, and reads again. Each of those operations keeps it alive.
class RpcCall : public std::enable_shared_from_this<RpcCall> {
 public:
  explicit RpcCall(const RpcRoute& route) : route_(route), patience_(route.timeouts.read) {}

  void Listen() {
    const std::lock_guard lock(mutex_);
    context_.AsyncNotifyWhenDone(done_.Arm([self = shared_from_this()](bool) {
      self->is_done_.store(true, std::memory_order_release);
    }));
    route_.request_call(&context_, &stream_, Then(&RpcCall::OnAccepted));
  }

 private:
  bool has_batches() const { return route_.method.descriptor->server_streaming(); }
  bool has_parts() const { return route_.method.descriptor->client_streaming() && !has_batches(); }

  void* Then(void (RpcCall::*step)(bool succeeded)) {
    return next_.Arm([self = shared_from_this(), step](bool succeeded) {
      const std::lock_guard lock(self->mutex_);
      (*self.*step)(succeeded);
    });
  }

  void OnAccepted(bool succeeded) {
    if (!succeeded) return done_.Disarm();  // That never comes for a call that never began.
    AcceptCalls(route_);
    start_ = absl::Now();
    const absl::Status admitted = Guarded([&] { return Admit(); });
    return admitted.ok() ? Read() : Finish(admitted);
  }

  absl::Status Admit() {
    ASSIGN_OR_RETURN(call_.caller, route_.gate.Authorize(context_, route_.method.right));
    RETURN_IF_ERROR(has_batches() ? route_.gate.AdmitStream(call_.caller, stream_slot_)
                                  : route_.gate.AdmitCall(call_.caller, slot_));
    memory_.emplace(route_.gate.memory(), call_.caller);
    call_.deadline = absl::FromChrono(context_.deadline());
    // It is done before its status was sent only if it was cancelled.
    call_.cancelled = [this] { return is_done_.load(std::memory_order_acquire); };
    call_.reserve = [this](uint64_t bytes) { return Reserve(bytes, /*may_wait=*/true); };
    handler_ = route_.method.new_handler();
    return absl::OkStatus();
  }

  absl::Status Reserve(uint64_t bytes, bool may_wait) {
    return Gate::Reserve(*memory_, bytes, call_, may_wait);
  }

  void Await(Awaited awaited, absl::Duration limit) {
    wait_.emplace(route_.watchdog, context_.c_call(), awaited, limit);
  }

  // Returns why the watchdog ended the call, if it did.
  absl::Status EndWait() {
    absl::Status verdict = wait_->verdict();
    wait_.reset();
    return verdict;
  }

  void Read() {
    arena_.reset();
    memory_->ShrinkTo(0);
    has_batches() ? Await(Awaited::kBatch, route_.timeouts.idle)
                  : Await(Awaited::kRequest, patience_);
    stream_.Read(&request_, Then(&RpcCall::OnRead));
  }

  void OnRead(bool has_message) {
    // An upload that only trickles uses up its patience, as one that stalls does.
    const absl::Time now = absl::Now();
    patience_ += kTimePerUploadedByte * request_.Length() - (now - wait_->start());
    patience_ = std::min(patience_, route_.timeouts.read);
    if (has_batches()) start_ = now;
    if (const absl::Status verdict = EndWait(); !verdict.ok()) return Finish(verdict);
    if (!has_message && has_batches()) return stream_.Finish({}, Then(&RpcCall::Ignore));

    absl::Status status;
    route_.loop.RunLong([&] { status = Guarded([&] { return Answer(); }); });
    if (!has_message && !status.ok()) return FinishCutShort(status);
    if (!status.ok()) return Finish(status);
    return reply_.Valid() ? Write() : Read();
  }

  // Leaves the reply to `request_`, if there is one, in `reply_`.
  absl::Status Answer() {
    if (!request_.Valid() && !has_parts()) {
      return absl::InvalidArgumentError("the call has no request");
    }
    // So an idle stream does not hold up a stop, and a token that is withdrawn ends it.
    if (has_batches()) {
      RETURN_IF_ERROR(route_.gate.Authorize(context_, route_.method.right).status());
      RETURN_IF_ERROR(route_.gate.AdmitCall(call_.caller, slot_));
    }
    const size_t size = request_.Length();
    if (size > kMaxRequestBytes) {
      return absl::ResourceExhaustedError(fmt::format(
          "the message has {} bytes, and the limit is {}: split it", size, kMaxRequestBytes));
    }
    // The bytes are here already, so unless they fit they must go at once.
    RETURN_IF_ERROR(Reserve(size + kBytesOfCall, /*may_wait=*/false));
    const auto work = [this] { return ParseAndHandle(); };
    return size > route_.method.bulk_bytes ? RunAtLowPriority(work) : work();
  }

  absl::Status ParseAndHandle() {
    const RpcMethod& method = route_.method;
    google::protobuf::Arena& arena = arena_.emplace(CallArenaOptions());
    Message* request = nullptr;
    if (request_.Valid()) {
      const size_t size = request_.Length();
      RETURN_IF_ERROR(call_.Reserve(ParsedSize(request_, *method.descriptor->input_type())));
      request = method.request->New(&arena);
      if (!Wire::Deserialize(&request_, request).ok()) {
        return absl::InvalidArgumentError("the request cannot be read");
      }
      memory_->ShrinkTo(memory_->amount() - size);
    }
    Message& reply = *method.reply->New(&arena);
    ASSIGN_OR_RETURN(const bool has_reply, handler_(call_, request, reply));
    if (!has_reply) return absl::OkStatus();
    bool is_owned = false;
    if (!Wire::Serialize(reply, &reply_, &is_owned).ok()) {
      return absl::ResourceExhaustedError("the reply is too large for one message: ask for less");
    }
    const uint64_t size = reply_.Length();
    return Reserve(size - std::min(size, memory_->amount()), /*may_wait=*/false);
  }

  void Write() {
    slot_.reset();
    Count(absl::OkStatus());
    Await(Awaited::kReader, route_.timeouts.write + kTimePerReplyByte * reply_.Length());
    if (has_batches()) {
      stream_.Write(reply_, Then(&RpcCall::OnWritten));
    } else {
      handler_ = nullptr;
      stream_.WriteAndFinish(reply_, {}, grpc::Status::OK, Then(&RpcCall::OnWritten));
    }
    // The reply is on its way before its parts are freed. From here on the call holds only its
    // bytes, for as long as the client takes to read them.
    arena_.reset();
    memory_->ShrinkTo(reply_.Length());
    reply_.Clear();
  }

  void OnWritten(bool succeeded) {
    if (const absl::Status verdict = EndWait(); !verdict.ok()) return Count(verdict);
    if (succeeded && has_batches()) Read();
  }

  void Finish(const absl::Status& error) {
    Count(error);
    SendError(error, Then(&RpcCall::Ignore));
  }

  // A read fails alike at the client's last message and at a cancellation. Only sending tells.
  void FinishCutShort(const absl::Status& error) {
    SendError(error, next_.Arm([self = shared_from_this(), error](bool was_sent) {
      const std::lock_guard lock(self->mutex_);
      self->Count(was_sent ? error : absl::CancelledError("the call was cancelled"));
    }));
  }

  void SendError(const absl::Status& error, void* tag) {
    handler_ = nullptr;
    arena_.reset();
    request_.Clear();
    reply_.Clear();
    memory_.reset();
    slot_.reset();
    if (absl::EndsWith(error.message(), std::string(kTryAgain))) {
      context_.AddTrailingMetadata("grpc-retry-pushback-ms", "1000");
    }
    // The message travels in a header, and clients drop a reply whose headers exceed 8 KiB.
    const std::string message(error.message().substr(0, 1000));
    stream_.Finish({static_cast<grpc::StatusCode>(error.code()), Utf8Text(message)}, tag);
  }

  void Ignore(bool /*succeeded*/) {}

  void Count(const absl::Status& status) const {
    const std::string& name = route_.method.descriptor->name();
    route_.metrics.CountCall(name, status.code(), absl::Now() - start_);
    if (status.ok()) return;
    spdlog::log(absl::IsInternal(status) ? spdlog::level::err : spdlog::level::debug,
                "{} from {}: {}", name, context_.peer(), status.ToString());
  }

  const RpcRoute& route_;
  grpc::ServerContext context_;
  RawStream stream_{&context_};
  EventLoop::Event next_;
  EventLoop::Event done_;
  std::atomic<bool> is_done_ = false;

  std::mutex mutex_;  // An operation may complete before the step that started it has returned.
  Call call_;
  absl::Time start_;
  absl::Duration patience_;  // For the next part of the request.
  std::optional<FairShare::Claim> stream_slot_;
  std::optional<FairShare::Claim> slot_;
  std::optional<FairShare::Claim> memory_;
  std::optional<Watchdog::Wait> wait_;
  RpcMethod::Handler handler_;
  std::optional<google::protobuf::Arena> arena_;  // Of the message that is being answered.
  grpc::ByteBuffer request_;
  grpc::ByteBuffer reply_;
};

}  // namespace

void AcceptCalls(const RpcRoute& route) { std::make_shared<RpcCall>(route)->Listen(); }

}  // namespace typesight
