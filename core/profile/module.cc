#include "core/profile/module.h"

#include <sys/sysmacros.h>

#include "core/base/typed_text.h"

namespace typesight {

bool Inode::MayBe(const Inode& other) const {
  const auto agree = [](uint64_t a, uint64_t b) { return a == 0 || b == 0 || a == b; };
  if (!agree(generation, other.generation)) return false;
  if (major(device) != 0 && major(other.device) != 0) {
    return device == other.device && agree(number, other.number);
  }
  // overlayfs and btrfs make up a device for each mount or subvolume, with the major number 0, and
  // tell stat(2) another than they tell perf. overlayfs may also put its layer in the high bits.
  return agree(static_cast<uint32_t>(number), static_cast<uint32_t>(other.number));
}

std::string Module::Name() const {
  return path.empty() ? id.Hex() : path.substr(path.rfind('/') + 1);
}

bool Module::GoesBy(const std::string& word) const {
  if (word == path || word == Name()) return true;
  const std::optional<BuildId> named = ParseBuildId(word);
  return named && id.StandsFor(*named);
}

v1::AddressForm Module::Form(bool is_exact) const {
  v1::AddressForm form;
  if (base == Base::kFile) form.mutable_file_offsets();
  if (base == Base::kFile && load_address != 0) {
    v1::AddressForm::Mapping& mapping = *form.mutable_file_offsets()->mutable_mapping();
    mapping.set_start(load_address);
    mapping.set_limit(mapped_size == 0 ? 0 : load_address + mapped_size);
    mapping.set_file_offset(file_offset);
  }
  if (base == Base::kSymbol) form.mutable_symbol()->set_name(anchor);
  if (base == Base::kModuleBase) form.set_module_base(0);
  form.set_meaning(is_exact ? v1::SAMPLE_MEANING_EXACT : v1::SAMPLE_MEANING_SKIDDED);
  return form;
}

}  // namespace typesight
