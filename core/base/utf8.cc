#include "core/base/utf8.h"

#include <boost/locale/utf.hpp>
#include <cstdint>
#include <functional>
#include <numeric>

#include "absl/strings/escaping.h"

namespace typesight {

std::string Utf8Text(std::string_view bytes) {
  // Nearly all text is ASCII, which this finds out many bytes at a time.
  if (std::accumulate(bytes.begin(), bytes.end(), uint8_t{0}, std::bit_or<uint8_t>()) < 0x80) {
    return std::string(bytes);
  }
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
