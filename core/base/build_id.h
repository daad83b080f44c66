#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace typesight {

// The bytes that identify one build of a program. Empty when there is no id.
class BuildId {
 public:
  // perf keeps no more of an id than this.
  static constexpr size_t kPerfBytes = 20;

  BuildId() = default;

  // An id of only zeros is no id.
  static BuildId FromBytes(std::string_view bytes);

  // Accepts either letter case. Empty unless `hex` is whole bytes and an id.
  static std::optional<BuildId> FromHex(std::string_view hex);

  bool empty() const { return bytes_.empty(); }
  const std::string& bytes() const { return bytes_; }
  std::string Hex() const;

  // The hex digits without trailing zero bytes. Old perf files pad ids with zeros to 20 bytes, so
  // this is what ids are compared and filed by. It is safe in a path.
  std::string Key() const;

  // What perf would record of it.
  BuildId CutByPerf() const { return FromBytes(std::string_view(bytes_).substr(0, kPerfBytes)); }

  // Whether this id, as a profile has it, is that of a file with the id `whole`.
  bool StandsFor(const BuildId& whole) const {
    return *this == whole || *this == whole.CutByPerf();
  }

  friend bool operator==(const BuildId& a, const BuildId& b) {
    return a.Unpadded() == b.Unpadded();
  }
  friend auto operator<=>(const BuildId& a, const BuildId& b) {
    return a.Unpadded() <=> b.Unpadded();
  }

  template <typename State>
  friend State AbslHashValue(State state, const BuildId& id) {
    return State::combine(std::move(state), id.Unpadded());
  }

 private:
  std::string_view Unpadded() const;

  std::string bytes_;
};

}  // namespace typesight
