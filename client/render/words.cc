#include "client/render/words.h"

#include <google/protobuf/descriptor.h>

#include "absl/strings/ascii.h"

namespace typesight {

std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& descriptor) {
  const size_t prefix = descriptor.value(0)->name().rfind("UNSPECIFIED");
  std::vector<std::string> words = {""};
  while (const auto* value = descriptor.FindValueByNumber(words.size())) {
    words.push_back(absl::AsciiStrToLower(value->name().substr(prefix)));
  }
  return words;
}

}  // namespace typesight
