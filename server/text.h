#pragma once

#include <string>
#include <string_view>

namespace typesight {

// Text that a protobuf string may hold: `bytes` if they are UTF-8, or else their C escapes.
std::string Utf8Text(std::string_view bytes);

}  // namespace typesight
