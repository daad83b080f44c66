// What a daemon holds.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/render/json.h"
#include "client/render/text.h"
#include "client/render/words.h"
#include "typesight/v1/binary_service.pb.h"

namespace typesight {

// "executable", "debug" and so on, for a range of v1::Piece or of their numbers.
std::vector<std::string_view> PieceWords(const auto& pieces) {
  std::vector<std::string_view> words;
  words.reserve(pieces.size());
  for (const auto piece : pieces) words.push_back(Word(static_cast<v1::Piece>(piece)));
  return words;
}

std::string BinariesText(std::span<const v1::BinaryInfo> binaries, const Painter& paint);

JsonObject BinaryJson(const v1::BinaryInfo& binary);

}  // namespace typesight
