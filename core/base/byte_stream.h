// Little-endian and LEB128 numbers in a run of bytes, as DWARF and our own packed tables use them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace typesight {

using Bytes = std::span<const uint8_t>;

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename Record>
Bytes AsBytes(std::span<const Record> records) {
  return {reinterpret_cast<const uint8_t*>(records.data()), records.size_bytes()};
}

// Never reads past the end: from there on it yields zeros and `overran()` is true.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool done() const { return next_ == end_; }
  bool overran() const { return overran_; }
  Bytes rest() const { return {next_, end_}; }

  Bytes Take(size_t count) {
    if (count > rest().size()) {
      overran_ = true;
      next_ = end_;
      return {};
    }
    next_ += count;
    return {next_ - count, count};
  }

  template <typename Number>
  Number Fixed() {
    Number number{};
    const Bytes bytes = Take(sizeof(number));
    if (!bytes.empty()) std::memcpy(&number, bytes.data(), sizeof(number));
    return number;
  }

  // An unsigned number of `size` bytes, of which at most 8 are read.
  uint64_t Sized(size_t size) {
    if (size >= sizeof(uint64_t)) return Fixed<uint64_t>();
    uint64_t number = 0;
    std::ranges::copy(Take(size), reinterpret_cast<uint8_t*>(&number));
    return number;
  }

  // Up to a NUL, which is consumed too.
  std::string_view Text() {
    const std::string_view text = AsText(rest()).substr(0, AsText(rest()).find('\0'));
    Take(text.size() + 1);
    return text;
  }

  uint64_t Unsigned() { return IsNextShort() ? *next_++ : Leb128(/*is_signed=*/false); }
  int64_t Signed() {
    return IsNextShort() ? (*next_++ ^ 0x40) - 0x40
                         : static_cast<int64_t>(Leb128(/*is_signed=*/true));
  }

 private:
  bool IsNextShort() const { return !done() && *next_ < 0x80; }

  uint64_t Leb128(bool is_signed) {
    uint64_t number = 0;
    for (unsigned shift = 0; !done(); shift += 7) {
      const uint8_t byte = *next_++;
      if (shift < 64) number |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      if (is_signed && byte >= 0x40 && shift + 7 < 64) number |= ~uint64_t{0} << (shift + 7);
      return number;
    }
    overran_ = true;
    return 0;
  }

  const uint8_t* next_;
  const uint8_t* end_;
  bool overran_ = false;
};

// The string at `offset` in a table of them; empty past its end.
inline std::string_view TextAt(Bytes table, uint64_t offset) {
  ByteReader reader(table);
  reader.Take(offset);
  return reader.Text();
}

// Appends to a vector that it does not own.
class ByteWriter {
 public:
  explicit ByteWriter(std::vector<uint8_t>& bytes) : bytes_(bytes) {}

  void Unsigned(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<uint8_t>(number | 0x80));
    bytes_.push_back(static_cast<uint8_t>(number));
  }

  void Signed(int64_t number) {
    for (; number < -64 || number >= 64; number >>= 7) {
      bytes_.push_back(static_cast<uint8_t>(number | 0x80));
    }
    bytes_.push_back(static_cast<uint8_t>(number & 0x7f));
  }

 private:
  std::vector<uint8_t>& bytes_;
};

}  // namespace typesight
