#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/index/call_stack.h"
#include "core/index/samples.h"
#include "core/program/address_map.h"
#include "server/service/catalog/loaded_index.h"
#include "typesight/v1/address_form.pb.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// Reads a request's addresses in the form that it declares. The binary must outlive it.
class Locator {
 public:
  struct Place {
    std::optional<Address> address;        // Empty if it is not in the binary.
    v1::Outcome outcome = v1::OUTCOME_OK;  // Otherwise it stands in for the data type.
    std::optional<AnswerId> joined;        // If there is one, it stands in for the address's own.
  };

  static absl::StatusOr<Locator> For(const LoadedIndex& binary, const v1::AddressForm& form);

  const LoadedIndex& binary() const { return *binary_; }

  // Whether addresses are the binary's own, and mean what they say.
  bool is_plain() const { return is_plain_; }

  Place Locate(uint64_t given) const { return is_plain_ ? Place{given} : Translate(given); }
  // A return address, whatever the form's meaning. It has no index if it is not in the binary.
  StackFrame CallerAt(uint64_t given) const;

  // Of a place whose outcome is OK.
  AnswerId AnswerAt(const Place& place) const;
  OriginsId OriginsAt(const Place& place) const;

  // Looks up the answer for each of `places`, whose outcomes are OK, and gives their addresses.
  void Resolve(std::span<const Place> places, std::vector<Address>& addresses,
               std::vector<AnswerId>& answers) const;

  // One of the binary's own addresses in the request's form, if that covers it.
  std::optional<uint64_t> Express(Address address) const {
    return map_ ? map_->Express(address) : std::nullopt;
  }

 private:
  Place Translate(uint64_t given) const;

  const LoadedIndex* binary_ = nullptr;
  std::optional<AddressMap> map_;  // Empty if the form needs the executable, which is missing.
  SampleMeaning meaning_ = SampleMeaning::kExact;
  bool is_plain_ = false;
};

inline std::span<const uint64_t> SpanOf(
    const google::protobuf::RepeatedField<uint64_t>& addresses) {
  return {addresses.data(), static_cast<size_t>(addresses.size())};
}

// Fails if the form's addresses cannot have a data type.
absl::Status CheckMeansAccess(const v1::AddressForm& form);

}  // namespace typesight
