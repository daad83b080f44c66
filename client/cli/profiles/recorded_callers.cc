#include "client/cli/profiles/recorded_callers.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/status_macros.h"
#include "core/base/system_headers.h"

namespace typesight {

bool IsSystemLibrary(const Module& module) {
  return (module.path.starts_with("/usr/lib") || module.path.starts_with("/lib")) &&
         module.path.find(".so") != std::string::npos;
}

bool IsGap(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsInvalidArgument(status);
}

SourceLine OwnLineOf(const Module& module, const Symbolization& frames,
                     const Symbolization::Place& place) {
  if (IsSystemLibrary(module)) return {};
  for (const Symbolization::Frame& frame : frames.FramesOf(place)) {
    const std::string& file = frames.files[frame.file];
    if (!IsSystemHeader(file)) return {file, frame.line, frames.functions[frame.function].name()};
  }
  return {};
}

const absl::StatusOr<Target>& RecordedCallers::TargetOf(uint32_t module) {
  const auto [entry, is_new] = targets_.try_emplace(module, absl::NotFoundError(""));
  if (const Module& recorded = recording_.profile.modules[module]; is_new && recorded.is_file()) {
    entry->second = finder_.Find(recorded, recording_);
  }
  return entry->second;
}

std::optional<v1::AddressGroup> RecordedCallers::GroupFor(uint32_t module) {
  const absl::StatusOr<Target>& target = TargetOf(module);
  if (!IsGap(target.status())) failure_.Update(target.status());
  if (!failure_.ok() || !target.ok() || !target->is_ready()) return std::nullopt;
  auto group = target->NewRequest<v1::AddressGroup>();
  *group.mutable_form() = recording_.profile.modules[module].Form(/*is_exact=*/true);
  return group;
}

void RecordedCallers::FetchUnwindings(uint32_t module, std::span<const uint64_t> addresses) {
  std::optional<v1::AddressGroup> group = GroupFor(module);
  if (!group) return;
  group->mutable_addresses()->Add(addresses.begin(), addresses.end());
  const absl::Status status =
      client_.ForEachBatch(*std::move(group), [&](v1::AddressGroup batch) -> absl::Status {
        v1::SymbolizeRequest request;
        const v1::AddressGroup& asked = *request.add_groups() = std::move(batch);
        request.set_skip_demangling(true);
        request.set_frame_rules(true);
        ASSIGN_OR_RETURN(const auto reply, client_.Call<v1::SymbolizeResponse>(request));
        for (const v1::SymbolizeResponse::Group& found : reply.groups()) {
          for (int n = 0; n < std::min(found.frame_rules_size(), asked.addresses_size()); ++n) {
            unwindings_[{module, asked.addresses(n)}] = {found.cpu(), found.frame_rules(n)};
          }
        }
        return absl::OkStatus();
      });
  if (!IsGap(status)) failure_.Update(status);
}

// The first question brings the rules of all samples. Those of return addresses,
// which are far fewer, come one by one.
const Unwinding& RecordedCallers::UnwindingAt(uint32_t module, uint64_t address) {
  if (unwindings_.empty()) {
    std::map<uint32_t, std::vector<uint64_t>> sampled;
    for (const auto& [site, cost] : recording_.profile.sites) {
      if (!recording_.profile.modules[site.module].is_kernel())
        sampled[site.module].push_back(site.address);
    }
    for (const auto& [each, addresses] : sampled) FetchUnwindings(each, addresses);
  }
  if (!unwindings_.contains({module, address})) FetchUnwindings(module, {&address, 1});
  return unwindings_[{module, address}];
}

absl::Status RecordedCallers::Symbolize() {
  const Profile& profile = recording_.profile;
  std::map<uint32_t, std::set<uint64_t>> by_module;
  for (uint32_t stack = 0; stack < profile.stacks.size(); ++stack) {
    for (const auto& [module, address] : profile.stacks[stack]) by_module[module].insert(address);
  }
  for (const auto& [module, addresses] : by_module) {
    std::optional<v1::AddressGroup> group = GroupFor(module);
    if (!group) continue;
    group->mutable_form()->set_meaning(v1::SAMPLE_MEANING_RETURN_ADDRESS);
    group->mutable_addresses()->Add(addresses.begin(), addresses.end());
    absl::StatusOr<Symbolization> found = client_.Symbolize(*std::move(group));
    if (IsGap(found.status())) continue;
    ASSIGN_OR_RETURN(storage_.emplace_back(), std::move(found));
    const Symbolization& frames = storage_.back();
    for (size_t n = 0; const uint64_t address : addresses) {
      const Symbolization::Place& place = frames[n++];
      Call& call = calls_[{module, address}];
      call.own = OwnLineOf(profile.modules[module], frames, place);
      if (place.depth != 0)
        call.function = frames.functions[frames.FramesOf(place).back().function].name();
    }
  }
  return failure_;
}

std::span<const ReturnAddress> RecordedCallers::CallersOf(uint32_t stack) const {
  const CallerList& callers = recording_.profile.stacks[stack];
  return {callers.begin(), std::ranges::find_if_not(callers, [&](const ReturnAddress& caller) {
            return calls_.contains(caller);
          })};
}

std::vector<uint32_t> RecordedCallers::AddTo(v1::ResolveRequest& request,
                                             std::span<const uint32_t> stacks) {
  // The frames of one module are numbered together, so they are counted first.
  std::map<uint32_t, uint32_t> first_numbers;
  for (const uint32_t stack : stacks) first_numbers[stack] = 0;
  struct Part {
    uint32_t first = 0;
    v1::AddressGroup* group = nullptr;
  };
  std::map<uint32_t, Part> parts;
  for (const auto& [stack, number] : first_numbers) {
    for (const ReturnAddress& caller : CallersOf(stack)) ++parts[caller.module].first;
  }
  for (uint32_t next = 1; auto& [module, part] : parts) {
    next += std::exchange(part.first, next);
    part.group = &(*request.add_callers() = GroupFor(module).value_or(v1::AddressGroup()));
    part.group->set_is_unwound(!recording_.profile.may_lack_frames);
  }
  for (auto& [stack, number] : first_numbers) {
    for (const auto& [module, address] : CallersOf(stack) | std::views::reverse) {
      const auto& [first, group] = parts[module];
      group->add_caller(std::exchange(number, first + group->addresses_size()));
      group->add_addresses(address);
    }
  }
  std::vector<uint32_t> column;
  for (const uint32_t stack : stacks) column.push_back(first_numbers[stack]);
  return parts.empty() ? std::vector<uint32_t>() : column;
}

void RecordedCallers::Describe(uint32_t stack, bool lacks_caller, Use& use) const {
  const std::span<const ReturnAddress> callers = CallersOf(stack);
  if (!callers.empty() && !lacks_caller) use.caller = calls_.at(callers.front()).function;
  for (const ReturnAddress& caller : callers) {
    if (use.own == SourceLine()) use.own = calls_.at(caller).own;
  }
}

}  // namespace typesight
