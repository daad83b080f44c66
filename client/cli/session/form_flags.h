#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "typesight/v1/address_form.pb.h"

namespace typesight {

// The flags that say how addresses are to be read, as they were typed. At most one form is given.
struct FormFlags {
  bool file_offsets = false;
  std::string load_bias;
  std::vector<std::string> mappings;  // START-LIMIT@OFFSET
  std::string symbol;                 // NAME=ADDRESS
  std::vector<std::string> sections;  // NAME=ADDRESS
  std::string module_base;
  v1::SampleMeaning meaning = v1::SAMPLE_MEANING_UNSPECIFIED;
};

absl::StatusOr<v1::AddressForm> ParseForm(const FormFlags& flags);

}  // namespace typesight
