#include "client/cli/profiles/site_resolver.h"

#include <algorithm>

#include "core/base/status_macros.h"
#include "core/base/system_headers.h"

namespace typesight {

SiteResolver::Batch::Batch(const Target& target, const Module& module, v1::SampleMeaning meaning)
    : module(module), group(target.NewRequest<v1::AddressGroup>()) {
  *group.mutable_form() = module.Form(/*is_exact=*/true);
  group.mutable_form()->set_meaning(meaning);
}

void SiteResolver::Batch::Add(uint64_t address, uint32_t stack, Use& use) {
  stacks.push_back(stack);
  group.add_addresses(address);
  uses.push_back(&use);
}

absl::StatusOr<v1::Cpu> SiteResolver::CpuOf(const Target& target) const {
  v1::ResolveRequest request;
  *request.add_groups() = target.NewRequest<v1::AddressGroup>();
  ASSIGN_OR_RETURN(const auto reply, session_.client().Call<v1::ResolveResponse>(request));
  return reply.groups().empty() ? v1::CPU_UNSPECIFIED : reply.groups(0).cpu();
}

absl::StatusOr<std::vector<Use>> SiteResolver::Resolve(const Target& target, const Module& module,
                                                       std::span<const SiteCost> sites,
                                                       RecordedCallers& callers) {
  // With all of their callers, so many are within the limits of a request.
  constexpr size_t kSitesAtOnce = 500'000;
  std::vector<Use> uses(sites.size());
  for (size_t first = 0; first < sites.size(); first += kSitesAtOnce) {
    const size_t count = std::min(kSitesAtOnce, sites.size() - first);
    RETURN_IF_ERROR(ResolvePart(target, module, sites.subspan(first, count), callers,
                                std::span(uses).subspan(first, count)));
  }
  return uses;
}

absl::Status SiteResolver::ResolvePart(const Target& target, const Module& module,
                                       std::span<const SiteCost> sites, RecordedCallers& callers,
                                       std::span<Use> uses) {
  Batch exact(target, module, v1::SAMPLE_MEANING_EXACT);
  Batch skidded(target, module, v1::SAMPLE_MEANING_SKIDDED);
  for (size_t n = 0; n < sites.size(); ++n) {
    (sites[n].site.is_exact ? exact : skidded)
        .Add(sites[n].site.address, sites[n].site.stack, uses[n]);
  }
  RETURN_IF_ERROR(Answer(exact, details_.frames, callers));
  RETURN_IF_ERROR(Answer(skidded, details_.frames, callers));

  // Where the instructions that lead to a sample disagree, its branch stack tells which one ran.
  Batch fell_through(target, module, v1::SAMPLE_MEANING_FELL_THROUGH);
  Batch jumps(target, module, v1::SAMPLE_MEANING_JUMP);
  for (size_t n = 0; n < sites.size(); ++n) {
    const Site& site = sites[n].site;
    if (site.is_exact || site.arrival == Site::kUnknownArrival) continue;
    const v1::Answer& answer = *uses[n].answer;
    if (answer.outcome() != v1::OUTCOME_AMBIGUOUS && !HasOnlyType(answer)) continue;
    if (site.arrival == Site::kFellThrough) {
      fell_through.Add(site.address, site.stack, uses[n]);
    } else {
      jumps.Add(site.address + site.arrival, site.stack, uses[n]);
    }
  }
  RETURN_IF_ERROR(Answer(fell_through, /*with_frames=*/false, callers));
  return Answer(jumps, /*with_frames=*/false, callers);
}

absl::Status SiteResolver::Answer(const Batch& batch, bool with_frames, RecordedCallers& callers) {
  if (batch.uses.empty()) return absl::OkStatus();
  v1::ResolveRequest wanted;
  wanted.set_frames(with_frames);
  wanted.set_owners(details_.owners);
  wanted.set_holdings(details_.holdings);
  v1::AddressGroup group = batch.group;
  const std::vector<uint32_t> column = callers.AddTo(wanted, batch.stacks);
  group.mutable_caller()->Add(column.begin(), column.end());
  ASSIGN_OR_RETURN(resolutions_.emplace_back(),
                   session_.client().ResolveWith(std::move(wanted), std::move(group)));
  Resolution& resolution = resolutions_.back();
  if (options_.leaves_out_guesses) std::ranges::for_each(resolution.answers, LeaveOutGuess);
  const BuildId id = BuildId::FromBytes(batch.group.build_id());
  for (const v1::Answer& answer : resolution.answers) {
    if (HasType(answer)) homes_.try_emplace(KeyOf(answer.type()), id);
    for (const auto& holder : answer.holding().holders())
      homes_.try_emplace(KeyOf(holder.type()), id);
  }
  const Symbolization& frames = resolution.frames;
  for (size_t n = 0; n < batch.uses.size(); ++n) {
    Use& use = *batch.uses[n];
    use.answer = &resolution[n];
    if (!with_frames) continue;
    use.own = OwnLineOf(batch.module, frames, frames[n]);
    callers.Describe(batch.stacks[n], std::ranges::binary_search(resolution.lacks_caller, n), use);
    const std::span<const Symbolization::Frame> chain = frames.FramesOf(frames[n]);
    if (chain.empty()) continue;
    use.function = frames.functions[chain.back().function].name();
    use.file = frames.files[chain.front().file];
    use.line = chain.front().line;
    use.is_in_library =
        IsSystemLibrary(batch.module) || IsSystemHeader(frames.files[chain.back().file]);
  }
  const bool shows_offsets = with_frames && options_.view.SortsBy(SortKey::kSymbolOffset);
  return shows_offsets ? FindOffsets(batch, frames) : absl::OkStatus();
}

absl::Status SiteResolver::FindOffsets(const Batch& batch, const Symbolization& frames) const {
  v1::FindSymbolsRequest request;
  request.set_build_id(batch.group.build_id());
  *request.mutable_form() = batch.group.form();
  for (const Symbolization::Function& function : frames.functions) request.add_names(function.raw);
  ASSIGN_OR_RETURN(const auto reply, session_.client().Ask<v1::FindSymbolsResponse>(request));
  if (reply.symbols_size() != request.names_size()) {
    return absl::InternalError("the reply does not match the request");
  }

  for (size_t n = 0; n < batch.uses.size(); ++n) {
    const std::span<const Symbolization::Frame> chain = frames.FramesOf(frames[n]);
    if (chain.empty()) continue;
    const uint64_t address = batch.group.addresses(n);
    const auto& entries = reply.symbols(chain.back().function).addresses();
    const auto after = std::upper_bound(entries.begin(), entries.end(), address);
    if (after != entries.begin()) batch.uses[n]->function_offset = address - *std::prev(after);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::TypeLayout> SiteResolver::LayoutOf(const v1::TypeSummary& type) const {
  v1::GetTypeRequest request;
  request.set_build_id(homes_.at(KeyOf(type)).bytes());
  request.set_name(type.name());
  const auto reply = session_.client().Ask<v1::GetTypeResponse>(request);
  if (reply.ok()) {
    for (const v1::TypeLayout& layout : reply->layouts()) {
      if (KeyOf(layout.type()) == KeyOf(type)) return layout;
    }
  } else if (!absl::IsNotFound(reply.status())) {
    return reply.status();
  }
  v1::TypeLayout bare;  // A pointer, for one, has no name to be found by.
  *bare.mutable_type() = type;
  return bare;
}

}  // namespace typesight
