#include "server/daemon/rpc/health.h"

#include <grpcpp/impl/codegen/proto_utils.h>

#include <optional>
#include <utility>

#include "server/daemon/rpc/health.pb.h"

namespace typesight {

// One Check or Watch. Each of its operations keeps it alive, and so does the list of watchers.
class Health::Probe : public std::enable_shared_from_this<Probe> {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Reply = grpc::health::v1::HealthCheckResponse;

  Probe(Health& health, const google::protobuf::MethodDescriptor& method,
        CallRequester request_call)
      : health_(health), method_(method), request_call_(std::move(request_call)) {}

  void Listen() {
    context_.AsyncNotifyWhenDone(Then(done_, &Probe::OnDone));
    request_call_(&context_, &stream_, Then(next_, &Probe::OnAccepted));
  }

  // Nothing follows NOT_SERVING, so that a watch does not hold up the stop.
  void Send(Reply::ServingStatus status) {
    Reply reply;
    reply.set_status(status);
    const grpc::Slice slice(reply.SerializeAsString());
    const grpc::ByteBuffer bytes(&slice, 1);
    if (method_.server_streaming() && status != Reply::NOT_SERVING) {
      stream_.Write(bytes, Then(next_, &Probe::OnWatching));
    } else {
      stream_.WriteAndFinish(bytes, {}, grpc::Status::OK, Then(next_, &Probe::Ignore));
    }
  }

 private:
  // A request is a service's name, and anyone may watch.
  static constexpr size_t kLargestRequest = 1024;
  static constexpr size_t kMostWatchers = 10'000;

  void* Then(EventLoop::Event& event, void (Probe::*step)(bool succeeded)) {
    return event.Arm([self = shared_from_this(), step](bool succeeded) {
      const std::lock_guard lock(self->health_.mutex_);
      (*self.*step)(succeeded);
    });
  }

  void OnAccepted(bool succeeded) {
    if (!succeeded) return done_.Disarm();  // That never comes for a call that never began.
    std::make_shared<Probe>(health_, method_, request_call_)->Listen();
    wait_.emplace(health_.watchdog_, context_.c_call(), Watchdog::Awaited::kRequest,
                  health_.read_timeout_);
    stream_.Read(&request_, Then(next_, &Probe::OnRead));
  }

  void OnRead(bool has_message) {
    wait_.reset();
    Request request;
    if (!has_message || request_.Length() > kLargestRequest ||
        !grpc::SerializationTraits<Request>::Deserialize(&request_, &request).ok()) {
      return Fail(grpc::StatusCode::INVALID_ARGUMENT, "the request cannot be read");
    }
    const bool is_known =
        request.service().empty() || health_.services_.contains(request.service());
    if (!is_known && !method_.server_streaming())
      return Fail(grpc::StatusCode::NOT_FOUND, "no service has that name");
    Send(health_.is_stopping_ ? Reply::NOT_SERVING
         : is_known           ? Reply::SERVING
                              : Reply::SERVICE_UNKNOWN);
  }

  void OnWatching(bool succeeded) {
    if (!succeeded || is_done_) return;
    if (health_.is_stopping_) return Send(Reply::NOT_SERVING);
    if (health_.watchers_.size() == kMostWatchers) {
      return Fail(grpc::StatusCode::RESOURCE_EXHAUSTED,
                  "too many clients watch the daemon's health");
    }
    health_.watchers_.insert(shared_from_this());
  }

  void OnDone(bool /*succeeded*/) {
    is_done_ = true;
    health_.watchers_.erase(shared_from_this());
  }

  void Fail(grpc::StatusCode code, const char* message) {
    stream_.Finish({code, message}, Then(next_, &Probe::Ignore));
  }

  void Ignore(bool /*succeeded*/) {}

  Health& health_;
  const google::protobuf::MethodDescriptor& method_;
  const CallRequester request_call_;
  grpc::ServerContext context_;
  RawStream stream_{&context_};
  EventLoop::Event next_;
  EventLoop::Event done_;
  bool is_done_ = false;
  std::optional<Watchdog::Wait> wait_;
  grpc::ByteBuffer request_;
};

const google::protobuf::ServiceDescriptor& Health::descriptor() {
  return *Probe::Request::descriptor()->file()->service(0);
}

void Health::Accept(const google::protobuf::MethodDescriptor& method,
                    const CallRequester& request_call) {
  const std::lock_guard lock(mutex_);
  std::make_shared<Probe>(*this, method, request_call)->Listen();
}

void Health::ReportStopping() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  for (const std::shared_ptr<Probe>& watcher : std::exchange(watchers_, {})) {
    watcher->Send(Probe::Reply::NOT_SERVING);
  }
}

}  // namespace typesight
