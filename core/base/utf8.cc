#include "core/base/utf8.h"

#include <boost/locale/utf.hpp>

#include "absl/strings/escaping.h"

namespace typesight {

std::string Utf8Text(std::string_view bytes) {
  if (IsPrintableAscii(bytes)) return std::string(bytes);
  namespace utf = boost::locale::utf;
  for (auto next = bytes.begin(); next != bytes.end();) {
    const utf::code_point decoded = utf::utf_traits<char>::decode(next, bytes.end());
    if (decoded == utf::illegal || decoded == utf::incomplete) {
      return absl::CHexEscape({bytes.data(), bytes.size()});
    }
  }
  return std::string(bytes);
}

}  // namespace typesight
