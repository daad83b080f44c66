#include "core/profile/advice/advice.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/profile/advice/aggregate.h"
#include "core/profile/advice/reorder.h"

namespace typesight {
namespace {

constexpr double kNotableShare = 0.01;  // Of the type's weight.
constexpr double kWrittenShare = 0.1;   // Of a member's weight, in stores.
constexpr double kWorthwhileLines = 0.1;
constexpr double kPriceOfGrowth = 0.25;  // In lines.

// Bytes of a block that an instruction touched.
struct Stretch {
  int block = 0;
  uint64_t first = 0;  // From the start of the block.
  uint64_t last = 0;

  auto operator<=>(const Stretch&) const = default;
};

struct FunctionUse {
  std::string_view name;
  uint64_t weight = 0;
  std::set<Stretch> stretches;
};

struct BlockUse {
  double weight = 0;
  double stores = 0;
  std::set<uint64_t> lines;
};

class Adviser {
 public:
  Adviser(const v1::TypeLayout& layout, std::span<const Use* const> uses, uint32_t line_size)
      : layout_(layout),
        line_size_(line_size),
        blocks_(BlocksOf(layout)),
        block_uses_(blocks_.size()) {
    for (const FieldBlock& block : blocks_) offsets_.push_back(block.offset);
    std::map<std::string_view, FunctionUse> functions;
    for (const Use* use : uses) {
      if (HasOnlyType(*use->answer)) continue;
      AddUse(*use, functions.try_emplace(use->function, FunctionUse{use->function}).first->second);
    }
    for (auto& [name, function] : functions) functions_.push_back(std::move(function));
    std::ranges::stable_sort(functions_, std::greater(), &FunctionUse::weight);
  }

  std::vector<Advice::Company> Together() const {
    std::vector<Advice::Company> companies;
    for (const FunctionUse& function : functions_) {
      const std::vector<int> blocks = BlocksUsedBy(function);
      if (blocks.size() < 2 || function.weight < kNotableShare * weight_) continue;
      companies.push_back(
          {function.name, NamesOf(blocks), function.weight, LinesOf(function, offsets_)});
    }
    return companies;
  }

  std::vector<Advice::MixedLine> MixedLines() const {
    std::map<uint64_t, std::pair<std::vector<int>, std::vector<int>>> lines;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      const BlockUse& use = block_uses_[block];
      if (use.weight < kNotableShare * weight_) continue;
      for (const uint64_t line : use.lines) {
        (use.stores >= kWrittenShare * use.weight ? lines[line].first : lines[line].second)
            .push_back(block);
      }
    }
    std::vector<Advice::MixedLine> mixed;
    for (const auto& [line, blocks] : lines) {
      if (blocks.first.empty() || blocks.second.empty()) continue;
      mixed.push_back({line, NamesOf(blocks.first), NamesOf(blocks.second)});
    }
    return mixed;
  }

  std::optional<Advice::Proposal> Propose(std::span<const FalseSharing> sharing) const {
    const std::vector<int> apart = BlocksToPart(sharing);
    std::optional<Arrangement> best;
    for (const std::vector<int>& hot : {ByFunction(), PackedHottestFirst(AllUsedBlocks())}) {
      for (const bool packs_cold : {false, true}) {
        Arrangement candidate =
            Arrange(layout_, blocks_, Completed(hot, apart, packs_cold), apart, line_size_);
        if (!best || Price(candidate) < Price(*best)) best = std::move(candidate);
      }
    }
    const double before = MeanLines(offsets_);
    if (apart.empty() && Price(*best) > before - kWorthwhileLines) return std::nullopt;
    return Advice::Proposal{best->layout, NamesOf(Leading(*best, apart)), NamesOf(apart), before,
                            MeanLines(best->offsets)};
  }

 private:
  // The blocks that an access overlaps. A trailing array reaches on without end.
  std::vector<Stretch> StretchesOf(const v1::Answer& answer) const {
    const uint64_t first = answer.offset();
    const uint64_t last = first + std::clamp(answer.width(), 1U, line_size_) - 1;
    std::vector<Stretch> stretches;
    for (size_t n = 0; n < blocks_.size(); ++n) {
      const FieldBlock& block = blocks_[n];
      const uint64_t end =
          block.pin == FieldBlock::Pin::kBack ? UINT64_MAX : block.offset + block.size;
      if (std::max(first, block.offset) >= std::min(last + 1, end)) continue;
      stretches.push_back({static_cast<int>(n), std::max(first, block.offset) - block.offset,
                           std::min(last, end - 1) - block.offset});
    }
    return stretches;
  }

  void AddUse(const Use& use, FunctionUse& function) {
    weight_ += use.cost.weight;
    function.weight += use.cost.weight;
    for (const Stretch& stretch : StretchesOf(*use.answer)) {
      function.stretches.insert(stretch);
      BlockUse& block = block_uses_[stretch.block];
      block.weight += use.cost.weight;
      block.stores += Stores(*use.answer) ? use.cost.weight : 0;
      block.lines.insert((offsets_[stretch.block] + stretch.first) / line_size_);
    }
  }

  static std::vector<int> BlocksUsedBy(const FunctionUse& function) {
    std::vector<int> blocks;
    for (const Stretch& stretch : function.stretches) {
      if (blocks.empty() || blocks.back() != stretch.block) blocks.push_back(stretch.block);
    }
    return blocks;
  }

  std::vector<int> AllUsedBlocks() const {
    std::vector<int> blocks;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      if (!block_uses_[block].lines.empty()) blocks.push_back(block);
    }
    return blocks;
  }

  std::vector<std::string> NamesOf(const std::vector<int>& blocks) const {
    std::vector<std::string> names;
    for (const int block : blocks) {
      for (const int position : blocks_[block].fields) {
        const v1::TypeLayout::Field& field = layout_.fields(position);
        names.push_back(field.name().empty() ? "(" + field.type() + ")" : field.name());
      }
    }
    return names;
  }

  int LinesOf(const FunctionUse& function, const std::vector<uint64_t>& offsets) const {
    std::set<uint64_t> lines;
    for (const auto& [block, first, last] : function.stretches) {
      lines.insert({(offsets[block] + first) / line_size_, (offsets[block] + last) / line_size_});
    }
    return lines.size();
  }

  double MeanLines(const std::vector<uint64_t>& offsets) const {
    double sum = 0;
    for (const FunctionUse& function : functions_) {
      sum += static_cast<double>(function.weight) * LinesOf(function, offsets);
    }
    return weight_ > 0 ? sum / weight_ : 0;
  }

  double Price(const Arrangement& arrangement) const {
    const bool grows = arrangement.layout.type().size() > layout_.type().size();
    return MeanLines(arrangement.offsets) + (grows ? kPriceOfGrowth : 0);
  }

  void SortByAlignment(std::span<int> blocks) const {
    std::ranges::stable_sort(blocks, std::greater(),
                             [&](int block) { return blocks_[block].alignment; });
  }

  // By weight for each byte, and then within each line's worth by alignment, which leaves no holes.
  std::vector<int> PackedHottestFirst(std::vector<int> blocks) const {
    std::ranges::stable_sort(blocks, std::greater(), [&](int block) {
      return block_uses_[block].weight / std::max<uint64_t>(1, blocks_[block].size);
    });
    for (auto begin = blocks.begin(); begin != blocks.end();) {
      auto end = begin + 1;
      for (uint64_t size = blocks_[*begin].size;
           end != blocks.end() && (size += blocks_[*end].size) <= line_size_;) {
        ++end;
      }
      std::sort(begin, end);
      SortByAlignment({begin, end});
      begin = end;
    }
    return blocks;
  }

  // Each function's blocks side by side, the heaviest function first. Large blocks would come
  // between the others, so they go last.
  std::vector<int> ByFunction() const {
    std::vector<int> order;
    std::set<int> placed;
    for (const FunctionUse& function : functions_) {
      std::vector<int> fresh = BlocksUsedBy(function);
      std::erase_if(fresh, [&](int block) { return !placed.insert(block).second; });
      std::ranges::copy(PackedHottestFirst(std::move(fresh)), std::back_inserter(order));
    }
    std::ranges::stable_partition(order,
                                  [&](int block) { return blocks_[block].size <= line_size_; });
    return order;
  }

  // Follows the sampled blocks with the others, and leaves out those that are placed elsewhere.
  std::vector<int> Completed(std::vector<int> order, const std::vector<int>& apart,
                             bool packs_cold) const {
    const size_t hot = order.size();
    for (size_t block = 0; block < blocks_.size(); ++block) {
      if (block_uses_[block].lines.empty()) order.push_back(block);
    }
    if (packs_cold) SortByAlignment(std::span(order).subspan(hot));
    std::erase_if(order, [&](int block) {
      return blocks_[block].pin != FieldBlock::Pin::kNone ||
             std::ranges::binary_search(apart, block);
    });
    return order;
  }

  // Those that are written, and falsely share a line with another block of the same object.
  std::vector<int> BlocksToPart(std::span<const FalseSharing> sharing) const {
    std::set<int> apart;
    for (const FalseSharing& pair : sharing) {
      if (!pair.is_one_object || KeyOf(pair.written->type()) != KeyOf(layout_.type())) continue;
      const std::vector<Stretch> written = StretchesOf(*pair.written);
      const std::vector<Stretch> other = StretchesOf(*pair.other);
      if (written.empty() || other.empty() || written[0].block == other[0].block) continue;
      apart.insert(written[0].block);
      if (Stores(*pair.other)) apart.insert(other[0].block);
    }
    std::erase_if(apart, [&](int block) { return blocks_[block].pin != FieldBlock::Pin::kNone; });
    return {apart.begin(), apart.end()};
  }

  std::vector<int> Leading(const Arrangement& arrangement, const std::vector<int>& apart) const {
    std::vector<int> blocks = Completed(AllUsedBlocks(), apart, false);
    std::ranges::stable_sort(blocks, {}, [&](int block) { return arrangement.offsets[block]; });
    while (!blocks.empty() && block_uses_[blocks.back()].lines.empty()) blocks.pop_back();
    return blocks;
  }

  const v1::TypeLayout& layout_;
  uint32_t line_size_;
  std::vector<FieldBlock> blocks_;
  std::vector<uint64_t> offsets_;
  std::vector<BlockUse> block_uses_;
  std::vector<FunctionUse> functions_;
  double weight_ = 0;
};

}  // namespace

Advice Advise(const v1::TypeLayout& layout, std::span<const Use* const> uses,
              std::span<const FalseSharing> sharing, uint32_t line_size) {
  if (layout.is_union() || layout.fields().empty()) return {};
  const Adviser adviser(layout, uses, line_size);
  return {adviser.Together(), adviser.MixedLines(), adviser.Propose(sharing)};
}

}  // namespace typesight
