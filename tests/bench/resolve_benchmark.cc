// Times warm calls from one client thread, which also parses the replies.
//
//   resolve_benchmark MODE SERVER BUILD-ID INDEX
//
//   rates     The seconds of three kinds of Resolve, each beside those of a ready-made reply.
//   frames    The seconds of Symbolize with and without demangling, and then its addresses.
//   latency   Resolves batches of 10,000 until input ends: calls, median and p99 in ms.
//   sites     The address of every memory instruction, shuffled.
#include <fmt/format.h>
#include <grpcpp/grpcpp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <random>

#include "absl/synchronization/mutex.h"
#include "core/base/build_id.h"
#include "core/index/index.h"
#include "typesight/v1/query_service.grpc.pb.h"

namespace typesight {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void Die(const std::string& cause) {
  fmt::print(stderr, "resolve_benchmark: {}\n", cause);
  _exit(1);
}

class Caller {
 public:
  explicit Caller(const std::string& server) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    stub_ = v1::QueryService::NewStub(
        grpc::CreateCustomChannel(server, grpc::InsecureChannelCredentials(), arguments));
  }

  // Returns the seconds that it took.
  double Resolve(const v1::ResolveRequest& request) {
    const Clock::time_point start = Clock::now();
    grpc::ClientContext context;
    const grpc::Status status = stub_->Resolve(&context, request, &reply_);
    if (!status.ok()) Die(status.error_message());
    for (const v1::ResolveResponse::Group& group : reply_.groups()) {
      if (group.status().state() != v1::BINARY_STATE_READY) Die("the binary is not ready");
    }
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  double Symbolize(const v1::SymbolizeRequest& request) {
    const Clock::time_point start = Clock::now();
    grpc::ClientContext context;
    const grpc::Status status = stub_->Symbolize(&context, request, &frames_);
    if (!status.ok()) Die(status.error_message());
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  const v1::ResolveResponse& reply() const { return reply_; }

 private:
  std::unique_ptr<v1::QueryService::Stub> stub_;
  v1::ResolveResponse reply_;
  v1::SymbolizeResponse frames_;
};

// Asks the daemon once for each value of `wait_ms`, which tells batches apart, and repeats its
// reply.
class ReadyMade final
    : public v1::QueryService::WithStreamedUnaryMethod_Resolve<v1::QueryService::Service> {
 public:
  explicit ReadyMade(const std::string& daemon) : daemon_(daemon) {}

  grpc::Status StreamedResolve(
      grpc::ServerContext* /*context*/,
      grpc::ServerUnaryStreamer<v1::ResolveRequest, v1::ResolveResponse>* stream) override {
    v1::ResolveRequest request;
    stream->Read(&request);
    const auto [reply, is_new] = replies_.try_emplace(request.wait_ms());
    if (is_new && !request.groups().empty()) {
      daemon_.Resolve(request);
      reply->second = daemon_.reply();
    }
    stream->WriteLast(reply->second, {});
    return grpc::Status::OK;
  }

 private:
  Caller daemon_;
  std::map<uint32_t, v1::ResolveResponse> replies_;
};

// Returns its address. It is another process, as the daemon is, and ends with this one.
std::string StartReadyMade(const std::string& daemon) {
  std::array<int, 2> ends = {};
  int port = 0;
  if (pipe(ends.data()) == 0 && fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ReadyMade service(daemon);
    const auto server =
        grpc::ServerBuilder()
            .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
            .SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16)
            .RegisterService(&service)
            .BuildAndStart();
    if (write(ends[1], &port, sizeof(port)) > 0) server->Wait();
    _exit(0);
  }
  if (read(ends[0], &port, sizeof(port)) <= 0) Die("cannot start the ready-made server");
  return fmt::format("127.0.0.1:{}", port);
}

// Draws batches from a binary's memory instructions.
class Batches {
 public:
  Batches(const std::string& build_id, const std::string& index_path)
      : id_(BuildId::FromHex(build_id).value_or(BuildId())) {
    const auto index = Index::Open(index_path);
    if (!index.ok()) Die(index.status().ToString());
    const AnswerTable& answers = (*index)->answers();
    for (const CodeRegion& region : answers.regions) {
      for (Address address = region.range.begin; address < region.range.end; ++address) {
        if (answers[answers.Find(address)].access != AccessMode::kNone) sites_.push_back(address);
      }
    }
    if (sites_.empty()) Die("the binary has no memory instructions");
    std::ranges::shuffle(sites_, random_);
  }

  // Unsorted, with each of `distinct` instructions equally often, if the binary has that many.
  v1::ResolveRequest Draw(size_t size, size_t distinct) {
    v1::ResolveRequest request;
    request.set_wait_ms(++drawn_);
    v1::AddressGroup& group = *request.add_groups();
    group.set_build_id(id_.bytes());
    for (size_t i = 0; i < size; ++i) {
      group.add_addresses(sites_[i % std::min(distinct, sites_.size())]);
    }
    std::shuffle(group.mutable_addresses()->begin(), group.mutable_addresses()->end(), random_);
    return request;
  }

  const std::vector<Address>& sites() const { return sites_; }

 private:
  BuildId id_;
  std::vector<Address> sites_;
  std::mt19937 random_{1};
  uint32_t drawn_ = 0;
};

double Quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

// Prints the median times of the two, which take turns so that other load falls on both alike.
void Race(Caller& daemon, const v1::ResolveRequest& request, Caller& peer,
          const v1::ResolveRequest& peer_request) {
  std::vector<double> ours;
  std::vector<double> theirs;
  for (const auto end = Clock::now() + std::chrono::seconds(4); Clock::now() < end;) {
    for (int i = 0; i < 10; ++i) ours.push_back(daemon.Resolve(request));
    for (int i = 0; i < 10; ++i) theirs.push_back(peer.Resolve(peer_request));
  }
  fmt::print("{} {}\n", Quantile(ours, 0.5), Quantile(theirs, 0.5));
}

void PrintRates(const std::string& server, Batches& batches) {
  Caller peer(StartReadyMade(server));
  Caller daemon(server);
  for (const size_t distinct : {20'000, 100'000}) {
    const v1::ResolveRequest request = batches.Draw(100'000, distinct);
    Race(daemon, request, peer, request);
  }
  Race(daemon, batches.Draw(1, 1), peer, {});
}

void PrintFrameRates(const std::string& server, Batches& batches) {
  Caller daemon(server);
  v1::SymbolizeRequest request;
  *request.mutable_groups() = batches.Draw(100'000, 100'000).groups();
  for (const bool skips : {false, true}) {
    request.set_skip_demangling(skips);
    std::vector<double> times(15);
    std::ranges::generate(times, [&] { return daemon.Symbolize(request); });
    fmt::print("{}\n", Quantile(times, 0.5));
  }
  const auto& addresses = request.groups(0).addresses();
  fmt::print("{:#x}\n", fmt::join(addresses.begin(), addresses.end(), "\n"));
}

void PrintLatency(const std::string& server, Batches& batches) {
  Caller daemon(server);
  const v1::ResolveRequest request = batches.Draw(10'000, 10'000);
  daemon.Resolve(request);
  fmt::print("warm\n");
  std::fflush(stdout);
  std::vector<double> times;
  // The pause leaves the CPU to others, as callers on other machines would.
  for (pollfd input = {STDIN_FILENO, POLLIN}; times.empty() || poll(&input, 1, 2) == 0;) {
    times.push_back(daemon.Resolve(request) * 1e3);
  }
  fmt::print("{} {:.2f} {:.2f}\n", times.size(), Quantile(times, 0.5), Quantile(times, 0.99));
}

void PrintSites(const std::string& /*server*/, Batches& batches) {
  fmt::print("{:#x}\n", fmt::join(batches.sites(), "\n"));
}

}  // namespace
}  // namespace typesight

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 5) {
    typesight::Die("usage: resolve_benchmark rates|frames|latency|sites SERVER BUILD-ID INDEX");
  }
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As the daemon does.
  typesight::Batches batches(argv[3], argv[4]);
  const std::string_view mode = argv[1];
  const auto print = mode == "rates"    ? typesight::PrintRates
                     : mode == "frames" ? typesight::PrintFrameRates
                     : mode == "sites"  ? typesight::PrintSites
                                        : typesight::PrintLatency;
  print(argv[2], batches);
}
