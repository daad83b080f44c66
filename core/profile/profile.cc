#include "core/profile/profile.h"

#include <algorithm>

namespace typesight {

v1::AddressForm Module::Form(bool is_exact) const {
  v1::AddressForm form;
  if (base == Base::kFile) form.mutable_file_offsets();
  if (base == Base::kSymbol) form.mutable_symbol()->set_name(anchor);
  form.set_meaning(is_exact ? v1::SAMPLE_MEANING_EXACT : v1::SAMPLE_MEANING_SKIDDED);
  return form;
}

bool ProcessFilter::Keeps(int64_t pid, std::string_view name) const {
  constexpr size_t kLongestName = 15;  // The kernel cuts a process's name to this.
  return keeps_all() || std::ranges::any_of(wanted_, [&](std::string_view wanted) {
           return wanted == name || wanted.substr(0, kLongestName) == name ||
                  wanted == std::to_string(pid);
         });
}

}  // namespace typesight
