#include "server/service/queries/pprof_annotator.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "core/base/status_macros.h"
#include "server/service/queries/lean_pprof.h"
#include "server/service/queries/pprof_owners.h"

namespace typesight {
namespace {

// Positions of one module's locations.
struct ModuleLocations {
  std::vector<int> all;
  std::vector<int> leaves;
  std::vector<int> bare;  // Those without frames.
};

class PprofAnnotator {
 public:
  explicit PprofAnnotator(PprofFile& file)
      : file_(file), profile_(file.message()), labels_(profile_.location_size()), owners_(file) {
    for (int position = profile_.string_table_size(); position-- > 0;) {
      strings_[profile_.string_table(position)] = position;
    }
    for (const pprof::Function& function : profile_.function()) function_ids_.insert(function.id());
  }

  std::map<uint32_t, ModuleLocations> LocationsByModule(const std::vector<bool>& is_leaf) const {
    std::map<uint32_t, ModuleLocations> modules;
    for (int location = 0; location < profile_.location_size(); ++location) {
      const uint32_t module = file_.places()[location].module;
      if (file_.modules()[module].id.empty()) continue;
      ModuleLocations& locations = modules[module];
      locations.all.push_back(location);
      if (is_leaf[location]) locations.leaves.push_back(location);
      if (profile_.location(location).line().empty()) locations.bare.push_back(location);
    }
    return modules;
  }

  // One group for the leaves, and one for the bare locations. Profilers have moved a return address
  // back into its call already, so those are taken as they are.
  v1::ResolveRequest RequestFor(const Module& module, const ModuleLocations& locations,
                                bool is_exact) const {
    v1::ResolveRequest request;
    request.set_frames(true);
    for (const std::vector<int>* part : {&locations.leaves, &locations.bare}) {
      v1::AddressGroup& group = *request.add_groups();
      group.set_build_id(module.id.bytes());
      *group.mutable_form() = module.Form(is_exact || part == &locations.bare);
      for (const int location : *part) group.add_addresses(file_.places()[location].address);
    }
    return request;
  }

  void AddAnswers(const std::vector<int>& leaves, const v1::ResolveResponse& reply,
                  bool leaves_out_guesses) {
    const v1::AnswerTable& answers = reply.answers();
    for (size_t n = 0; n < leaves.size(); ++n) {
      const uint32_t row = reply.groups(0).rows(n);
      if (answers.kind(row) != v1::MEMORY_KIND_DATA) continue;
      if (leaves_out_guesses && answers.evidence(row) == v1::EVIDENCE_GUESSED) continue;
      labels_[leaves[n]] = {Intern(answers.types(answers.type(row)).name()),
                            Intern(answers.strings(answers.member(row)))};
    }
  }

  void AddFrames(const std::vector<int>& bare, const v1::ResolveResponse& reply,
                 pprof::Mapping& mapping) {
    const v1::FrameTable& frames = reply.frames();
    std::vector<uint32_t> starts = {0};
    std::partial_sum(frames.depth().begin(), frames.depth().end(), std::back_inserter(starts));
    // By the reply's positions, which spares most frames the hashing of their long names.
    absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> ids;
    for (size_t n = 0; n < bare.size(); ++n) {
      const uint32_t row = reply.groups(1).frame_rows(n);
      for (uint32_t frame = starts[row]; frame < starts[row + 1]; ++frame) {
        pprof::Line& line = *profile_.mutable_location(bare[n])->add_line();
        uint64_t& id = ids[{frames.function(frame), frames.file(frame)}];
        if (id == 0) id = FunctionOf(frames, frame);
        line.set_function_id(id);
        line.set_line(frames.line(frame));
        line.set_column(frames.column(frame));
        mapping.set_has_functions(true);
        if (line.line() == 0) continue;
        mapping.set_has_filenames(true);
        mapping.set_has_line_numbers(true);
        mapping.set_has_inline_frames(true);
      }
    }
  }

  PprofOwners& owners() { return owners_; }

  // Replaces the labels of an earlier annotation. Returns whether it got a type.
  bool Label(pprof::Sample& sample) {
    const std::optional<int> leaf = file_.LeafOf(sample);
    if (!leaf) return false;
    const int64_t owner = OwnerLabel(owners_.Find(sample));
    const bool has_type = labels_[*leaf].type != 0;
    if (has_type) {
      SetLabel(sample, type_key_, labels_[*leaf].type);
      SetLabel(sample, member_key_, labels_[*leaf].member);
    }
    if (has_type || owner != 0) SetLabel(sample, owner_key_, owner);
    return has_type;
  }

 private:
  struct Labels {
    int64_t type = 0;
    int64_t member = 0;
  };

  struct LabelKey {
    std::string text;
    int64_t position = 0;  // In the string table, once it is needed.
  };

  int64_t Intern(const std::string& text) {
    const auto [entry, is_new] = strings_.try_emplace(text, profile_.string_table_size());
    if (is_new) profile_.add_string_table(text);
    return entry->second;
  }

  int64_t OwnerLabel(OwnerNames::Id id) {
    if (id == OwnerNames::Id::kNone) return 0;
    int64_t& label = owner_labels_[id];
    if (label == 0)
      label = Intern(fmt::format("{}", fmt::join(owners_.names()[id].owners, " or ")));
    return label;
  }

  uint64_t FunctionOf(const v1::FrameTable& frames, uint32_t frame) {
    const std::string& raw = frames.functions(frames.function(frame));
    const std::string& demangled = frames.demangled(frames.function(frame));
    const std::pair key(Intern(raw), Intern(frames.files(frames.file(frame))));
    uint64_t& id = added_functions_[key];
    if (id != 0) return id;
    while (function_ids_.contains(++last_function_id_)) {
    }
    pprof::Function& function = *profile_.add_function();
    function.set_id(id = last_function_id_);
    function.set_name(demangled.empty() ? key.first : Intern(demangled));
    function.set_system_name(key.first);
    function.set_filename(key.second);
    return id;
  }

  void SetLabel(pprof::Sample& sample, LabelKey& key, int64_t value) {
    auto& labels = *sample.mutable_label();
    labels.erase(std::remove_if(labels.begin(), labels.end(),
                                [&](const pprof::Label& label) {
                                  return file_.String(label.key()) == key.text;
                                }),
                 labels.end());
    if (value == 0) return;
    pprof::Label& label = *labels.Add();
    if (key.position == 0) key.position = Intern(key.text);
    label.set_key(key.position);
    label.set_str(value);
  }

  PprofFile& file_;
  pprof::Profile& profile_;
  std::vector<Labels> labels_;  // For each location.
  PprofOwners owners_;
  absl::flat_hash_map<OwnerNames::Id, int64_t> owner_labels_;
  LabelKey type_key_ = {"data_type"};
  LabelKey member_key_ = {"data_member"};
  LabelKey owner_key_ = {"data_owner"};
  absl::flat_hash_map<std::string, int64_t> strings_;
  absl::flat_hash_set<uint64_t> function_ids_;  // Those that the profile came with.
  absl::flat_hash_map<std::pair<int64_t, int64_t>, uint64_t> added_functions_;
  uint64_t last_function_id_ = 0;
};

using CpusById = absl::flat_hash_map<BuildId, v1::Cpu>;

// Has the binaries indexed side by side, and waits for them together.
absl::StatusOr<CpusById> AwaitBinaries(const PprofFile& file,
                                       const std::map<uint32_t, ModuleLocations>& modules,
                                       uint32_t wait_ms, ResolveCall resolve) {
  absl::flat_hash_set<BuildId> seen;
  v1::ResolveRequest request;
  request.set_wait_ms(wait_ms);
  for (const auto& [module, locations] : modules) {
    const BuildId& id = file.modules()[module].id;
    if (seen.insert(id).second) request.add_groups()->set_build_id(id.bytes());
  }
  v1::ResolveResponse reply;
  RETURN_IF_ERROR(resolve(request, reply));
  CpusById cpus;
  for (int n = 0; n < reply.groups_size(); ++n) {
    cpus[BuildId::FromBytes(request.groups(n).build_id())] = reply.groups(n).cpu();
  }
  return cpus;
}

}  // namespace

absl::Status AnnotatePprof(const v1::AnnotateProfileRequest& request, ResolveCall resolve,
                           IndexFinder find_index, v1::AnnotateProfileResponse& response,
                           const Call& call) {
  if (request.meaning() == v1::SAMPLE_MEANING_RETURN_ADDRESS) {
    return absl::InvalidArgumentError(
        "a sample's leaf is exact or skidded, never a return address");
  }
  ASSIGN_OR_RETURN(LeanPprof profile, LeanPprof::Parse(request.profile(), call));
  PprofFile& file = profile.tables();
  const Precision precision = request.meaning() == v1::SAMPLE_MEANING_UNSPECIFIED
                                  ? file.DefaultPrecision()
                              : request.meaning() == v1::SAMPLE_MEANING_EXACT ? Precision::kExact
                                                                              : Precision::kSkids;
  PprofAnnotator annotator(file);
  const std::map<uint32_t, ModuleLocations> modules =
      annotator.LocationsByModule(profile.is_leaf());
  ASSIGN_OR_RETURN(CpusById cpus, AwaitBinaries(file, modules, request.wait_ms(), resolve));

  for (const auto& [number, locations] : modules) {
    const Module& module = file.modules()[number];
    v1::AnnotateProfileResponse::Binary& binary = *response.add_binaries();
    binary.set_build_id(module.id.bytes());
    const bool is_exact = IsExact(precision, cpus[module.id]);
    v1::ResolveResponse reply;
    const absl::Status status = resolve(annotator.RequestFor(module, locations, is_exact), reply);
    if (absl::IsInvalidArgument(status)) {  // The mapping contradicts the binary.
      binary.mutable_status()->set_state(v1::BINARY_STATE_MALFORMED);
      binary.mutable_status()->set_message(std::string(status.message()));
      continue;
    }
    RETURN_IF_ERROR(status);
    *binary.mutable_status() = reply.groups(0).status();
    annotator.AddAnswers(locations.leaves, reply, request.leave_out_guesses());
    annotator.AddFrames(locations.bare, reply, *file.message().mutable_mapping(number - 1));
    if (const LoadedIndex* index = find_index(module.id)) {
      ASSIGN_OR_RETURN(const Locator locator, Locator::For(*index, module.Form(is_exact)));
      annotator.owners().AddLocations(locator, locations.all);
    }
  }
  response.set_samples(profile.sample_count());
  uint64_t labelled = 0;
  const auto label = [&](pprof::Sample& sample) { labelled += annotator.Label(sample) ? 1 : 0; };
  ASSIGN_OR_RETURN(*response.mutable_profile(), std::move(profile).Write(call, label));
  response.set_labelled_samples(labelled);
  return absl::OkStatus();
}

}  // namespace typesight
