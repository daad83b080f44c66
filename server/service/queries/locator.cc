#include "server/service/queries/locator.h"

#include "core/base/status_macros.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

Landmark LandmarkOf(const v1::AddressForm::Landmark& from) { return {from.name(), from.address()}; }

MappedRegions::Region RegionOf(const v1::AddressForm::Mapping& from) {
  return {{from.start(), from.limit()}, FileOffset{from.file_offset()}};
}

AddressForm FormOf(const v1::AddressForm& form) {
  switch (form.kind_case()) {
    case v1::AddressForm::kFileOffsets:
      return form.file_offsets().has_mapping()
                 ? FileOffsets{RegionOf(form.file_offsets().mapping())}
                 : FileOffsets();
    case v1::AddressForm::kModuleBase:
      return ModuleBase{form.module_base()};
    case v1::AddressForm::kMappings: {
      MappedRegions mapped;
      for (const auto& each : form.mappings().mappings()) mapped.regions.push_back(RegionOf(each));
      return mapped;
    }
    case v1::AddressForm::kSymbol:
      return SlidSymbol{LandmarkOf(form.symbol())};
    case v1::AddressForm::kSections: {
      PlacedSections placed;
      for (const auto& each : form.sections().sections()) {
        placed.sections.push_back(LandmarkOf(each));
      }
      return placed;
    }
    default:
      return LoadBias{form.load_bias()};
  }
}

absl::StatusOr<SampleMeaning> MeaningOf(const v1::AddressForm& form) {
  switch (form.meaning()) {
    case v1::SAMPLE_MEANING_UNSPECIFIED:
    case v1::SAMPLE_MEANING_EXACT:
      return SampleMeaning::kExact;
    case v1::SAMPLE_MEANING_RETURN_ADDRESS:
      return SampleMeaning::kReturnAddress;
    case v1::SAMPLE_MEANING_SKIDDED:
      return SampleMeaning::kSkidded;
    case v1::SAMPLE_MEANING_FELL_THROUGH:
      return SampleMeaning::kFellThrough;
    case v1::SAMPLE_MEANING_JUMP:
      return SampleMeaning::kJump;
    default:
      return absl::InvalidArgumentError("the samples' meaning is not one that this daemon knows");
  }
}

}  // namespace

absl::StatusOr<Locator> Locator::For(const LoadedIndex& binary, const v1::AddressForm& form) {
  RETURN_IF_ERROR(CheckCount(form.mappings().mappings_size(), kMaxFormParts, "mappings"));
  RETURN_IF_ERROR(CheckCount(form.sections().sections_size(), kMaxFormParts, "sections"));
  Locator locator;
  locator.binary_ = &binary;
  ASSIGN_OR_RETURN(locator.meaning_, MeaningOf(form));
  absl::StatusOr<AddressMap> map = AddressMap::For(binary.program().image, FormOf(form));
  if (absl::IsFailedPrecondition(map.status())) return locator;
  ASSIGN_OR_RETURN(locator.map_, std::move(map));
  locator.is_plain_ = locator.meaning_ == SampleMeaning::kExact && locator.map_->is_identity();
  return locator;
}

Locator::Place Locator::Translate(uint64_t given) const {
  if (!map_) return {.outcome = v1::OUTCOME_NO_CODE};
  // A call may be the last instruction of its mapping, and then returns to just outside it.
  const uint64_t beyond = meaning_ == SampleMeaning::kReturnAddress ? 1 : 0;
  const std::optional<Address> address = map_->Translate(given - beyond);
  if (!address) return {.outcome = v1::OUTCOME_BAD_ADDRESS};
  const Blame blame = BlameFor(binary_->index().answers(), *address + beyond, meaning_);
  return {.address = blame.address, .joined = blame.joined};
}

StackFrame Locator::CallerAt(uint64_t given) const {
  const std::optional<Address> before = map_ ? map_->Translate(given - 1) : std::nullopt;
  return before ? StackFrame{&binary_->index(), *before + 1} : StackFrame();
}

AnswerId Locator::AnswerAt(const Place& place) const {
  AnswerId id{};
  binary_->index().Resolve({&*place.address, 1}, {&id, 1});
  return place.joined.value_or(id);
}

OriginsId Locator::OriginsAt(const Place& place) const {
  const OwnerTable& owners = binary_->index().owners();
  if (place.joined) return owners.AtJoin(*place.address);
  const std::optional<size_t> row = binary_->index().answers().RowOf(*place.address);
  return row ? owners.by_access[*row] : OriginsId::kUnknown;
}

void Locator::Resolve(std::span<const Place> places, std::vector<Address>& addresses,
                      std::vector<AnswerId>& answers) const {
  addresses.resize(places.size());
  answers.resize(places.size());
  std::ranges::transform(places, addresses.begin(),
                         [](const Place& place) { return *place.address; });
  binary_->index().Resolve(addresses, answers);
  for (size_t n = 0; n < places.size(); ++n) answers[n] = places[n].joined.value_or(answers[n]);
}

absl::Status CheckMeansAccess(const v1::AddressForm& form) {
  if (form.meaning() != v1::SAMPLE_MEANING_RETURN_ADDRESS) return absl::OkStatus();
  return absl::InvalidArgumentError("a return address has frames but no data type: symbolize it");
}

}  // namespace typesight
