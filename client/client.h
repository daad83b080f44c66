// The C++ client of typesight.v1:
//
//   Client client(RemoteTransport(Connection({.server = "localhost:7461"})));
//   absl::StatusOr<Resolution> resolution = client.Resolve(samples);
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/retry.h"
#include "client/symbolization.h"
#include "client/transport.h"

namespace typesight {

struct ClientOptions {
  // For how long a call is tried again, with growing pauses, while the daemon is unavailable.
  std::chrono::milliseconds retry_for = std::chrono::seconds(30);
  // For how long a binary that is being indexed is waited for.
  std::chrono::milliseconds wait_for = std::chrono::hours(1);
  // The most addresses in one call.
  int batch_size = 1'000'000;
  // Told about ten times a second how a pending binary is coming on, and then how it ended.
  std::function<void(const std::string& build_id, const v1::BinaryStatus&)> progress;
};

// An instruction that a profiler saw.
struct Sample {
  std::string_view build_id;  // Raw bytes.
  uint64_t address = 0;       // An ELF virtual address.
};

// The answers for a list of addresses.
struct Resolution {
  std::vector<v1::Answer> answers;     // Addresses with equal answers mostly share one.
  std::vector<uint32_t> rows;          // For each address, its position in `answers`.
  Symbolization frames;                // Empty unless they were asked for.
  std::vector<uint32_t> lacks_caller;  // As in ResolveResponse.Group.

  const v1::Answer& operator[](size_t address) const { return answers[rows[address]]; }
};

// Splits batches, waits for binaries that are being indexed, and retries. Thread-safe.
class Client {
 public:
  explicit Client(std::unique_ptr<Transport> transport, ClientOptions options = {})
      : transport_(std::move(transport)), options_(std::move(options)) {}

  // Starts to index a binary if need be. Its state is PENDING only once `wait_for` has passed.
  absl::StatusOr<v1::BinaryStatus> Await(const std::string& build_id) const;

  // A binary that cannot be had is no error: its addresses get UNKNOWN_BINARY or PENDING.
  absl::StatusOr<Resolution> Resolve(v1::AddressGroup group, bool with_frames = false) const;
  absl::StatusOr<Symbolization> Symbolize(v1::AddressGroup group) const;
  // The same with all that `options` asks for, such as owners. Its own groups do not count. Its
  // callers go with every batch, and their binaries are not waited for.
  absl::StatusOr<Resolution> ResolveWith(v1::ResolveRequest options, v1::AddressGroup group) const;

  // The same for samples of any binaries, in any order. Each call is about one binary.
  absl::StatusOr<Resolution> Resolve(std::span<const Sample> samples) const;

  // Any call about one binary, such as `Ask<v1::GetTypeResponse>(request)`.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Ask(const Request& request) const {
    Response response;
    absl::Status status = transport_->Send(request, response);
    if (!IsTransient(status)) return OrError(status, std::move(response));
    status = Await(request.build_id()).status();
    return status.ok() ? Call<Response>(request) : status;
  }

  // Any call, with retries but without waiting for a binary.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(const Request& request) const {
    Response response;
    const absl::Status status = Retry(options_.retry_for, [&] {
      response.Clear();
      return transport_->Send(request, response);
    });
    return OrError(status, std::move(response));
  }

  // Calls `send` with copies of `group` that each hold up to `batch_size` of its addresses.
  absl::Status ForEachBatch(v1::AddressGroup group,
                            absl::FunctionRef<absl::Status(v1::AddressGroup)> send) const;

 private:
  template <typename Response>
  static absl::StatusOr<Response> OrError(const absl::Status& status, Response response) {
    if (!status.ok()) return status;
    return response;
  }

  // Sends a request with one group, until its binary is no longer pending.
  template <typename Response, typename Request>
  absl::StatusOr<Response> CallAboutGroup(Request request, v1::AddressGroup batch) const;

  std::unique_ptr<Transport> transport_;
  ClientOptions options_;
};

}  // namespace typesight
