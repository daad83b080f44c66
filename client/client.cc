#include "client/client.h"

#include <algorithm>
#include <thread>

#include "absl/container/flat_hash_map.h"
#include "core/base/status_macros.h"
#include "proto/answer_rows.h"

namespace typesight {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

bool IsPending(const v1::BinaryStatus& status) {
  return status.state() == v1::BINARY_STATE_PENDING;
}

absl::Status Mismatch() { return absl::InternalError("the reply does not match the request"); }

absl::Status AppendAnswers(const v1::ResolveResponse& reply, Resolution& resolution) {
  RETURN_IF_ERROR(CheckAnswerTable(reply.answers()));
  const uint32_t count = reply.answers().outcome_size();
  if (!AllBelow(reply.groups(0).rows(), count)) return Mismatch();
  const uint32_t first = resolution.answers.size();
  if (!AllBelow(reply.groups(0).lacks_caller(), reply.groups(0).rows_size())) return Mismatch();
  for (const uint32_t position : reply.groups(0).lacks_caller()) {
    resolution.lacks_caller.push_back(resolution.rows.size() + position);
  }
  for (const uint32_t row : reply.groups(0).rows()) resolution.rows.push_back(first + row);
  if (first == 0) resolution.answers.reserve(count);
  for (uint32_t row = 0; row < count; ++row) {
    resolution.answers.push_back(AnswerAt(reply.answers(), row));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::BinaryStatus> Client::Await(const std::string& build_id) const {
  const milliseconds step =
      std::min(options_.wait_for, milliseconds(options_.progress ? 100 : 5000));
  const Clock::time_point end = Clock::now() + options_.wait_for;
  v1::PrefetchRequest request;
  request.set_build_id(build_id);
  request.set_wait_ms(step.count());
  while (true) {
    const Clock::time_point asked = Clock::now();
    ASSIGN_OR_RETURN(const auto reply, Call<v1::PrefetchResponse>(request));
    if (options_.progress) options_.progress(build_id, reply.status());
    if (!IsPending(reply.status()) || Clock::now() >= end) return reply.status();
    std::this_thread::sleep_until(asked + step);  // A busy daemon may not wait for us.
  }
}

absl::Status Client::ForEachBatch(v1::AddressGroup group,
                                  absl::FunctionRef<absl::Status(v1::AddressGroup)> send) const {
  if (group.addresses_size() <= options_.batch_size) return send(std::move(group));
  google::protobuf::RepeatedField<uint64_t> addresses;
  addresses.Swap(group.mutable_addresses());
  google::protobuf::RepeatedField<uint32_t> callers;
  if (group.caller_size() == addresses.size()) callers.Swap(group.mutable_caller());
  for (auto begin = addresses.begin(); begin != addresses.end();) {
    const auto end = begin + std::min<ptrdiff_t>(options_.batch_size, addresses.end() - begin);
    v1::AddressGroup batch = group;
    batch.mutable_addresses()->Add(begin, end);
    if (!callers.empty()) {
      const auto first = callers.begin() + (begin - addresses.begin());
      batch.mutable_caller()->Add(first, first + (end - begin));
    }
    RETURN_IF_ERROR(send(std::move(batch)));
    begin = end;
  }
  return absl::OkStatus();
}

template <typename Response, typename Request>
absl::StatusOr<Response> Client::CallAboutGroup(Request request, v1::AddressGroup batch) const {
  const v1::AddressGroup& group = *request.add_groups() = std::move(batch);
  ASSIGN_OR_RETURN(auto reply, Call<Response>(request));
  const Clock::time_point end = Clock::now() + options_.wait_for;
  // More than once if the replica that was waited for goes away.
  while (reply.groups_size() == 1 && IsPending(reply.groups(0).status()) && Clock::now() < end) {
    RETURN_IF_ERROR(Await(group.build_id()).status());
    ASSIGN_OR_RETURN(reply, Call<Response>(request));
  }
  if (reply.groups_size() != 1 || reply.groups(0).rows_size() != group.addresses_size()) {
    return Mismatch();
  }
  return reply;
}

absl::StatusOr<Resolution> Client::Resolve(v1::AddressGroup group, bool with_frames) const {
  v1::ResolveRequest options;
  options.set_frames(with_frames);
  return ResolveWith(std::move(options), std::move(group));
}

absl::StatusOr<Resolution> Client::ResolveWith(v1::ResolveRequest options,
                                               v1::AddressGroup group) const {
  Resolution resolution;
  resolution.rows.reserve(group.addresses_size());
  options.clear_groups();
  RETURN_IF_ERROR(ForEachBatch(std::move(group), [&](v1::AddressGroup batch) -> absl::Status {
    ASSIGN_OR_RETURN(auto reply, CallAboutGroup<v1::ResolveResponse>(options, std::move(batch)));
    RETURN_IF_ERROR(AppendAnswers(reply, resolution));
    if (!options.frames()) return absl::OkStatus();
    const v1::ResolveResponse::Group& rows = reply.groups(0);
    if (rows.frame_rows_size() != rows.rows_size()) return Mismatch();
    return resolution.frames.Append(std::move(*reply.mutable_frames()), rows.frame_rows());
  }));
  return resolution;
}

absl::StatusOr<Symbolization> Client::Symbolize(v1::AddressGroup group) const {
  Symbolization symbolization;
  RETURN_IF_ERROR(ForEachBatch(std::move(group), [&](v1::AddressGroup batch) -> absl::Status {
    ASSIGN_OR_RETURN(auto reply, CallAboutGroup<v1::SymbolizeResponse>(v1::SymbolizeRequest(),
                                                                       std::move(batch)));
    return symbolization.Append(std::move(*reply.mutable_frames()), reply.groups(0).rows());
  }));
  return symbolization;
}

absl::StatusOr<Resolution> Client::Resolve(std::span<const Sample> samples) const {
  struct Part {
    v1::AddressGroup group;
    std::vector<size_t> positions;
  };
  absl::flat_hash_map<std::string_view, Part> parts;
  for (size_t position = 0; position < samples.size(); ++position) {
    Part& part = parts[samples[position].build_id];
    part.group.add_addresses(samples[position].address);
    part.positions.push_back(position);
  }

  Resolution all{.rows = std::vector<uint32_t>(samples.size())};
  for (auto& [build_id, part] : parts) {
    part.group.set_build_id(std::string(build_id));
    ASSIGN_OR_RETURN(Resolution one, Resolve(std::move(part.group)));
    for (size_t n = 0; n < part.positions.size(); ++n) {
      all.rows[part.positions[n]] = all.answers.size() + one.rows[n];
    }
    std::ranges::move(one.answers, std::back_inserter(all.answers));
  }
  return all;
}

}  // namespace typesight
