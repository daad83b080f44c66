#include "core/program/cxx20_demangle.h"

#include <llvm/Demangle/ItaniumDemangle.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <stdexcept>

#include "absl/container/flat_hash_map.h"

namespace typesight {
namespace {

namespace itanium = llvm::itanium_demangle;

// The parser recurses once for each byte at worst.
constexpr size_t kLongestSymbol = 4 << 10;

// LLVM's printer cannot be stopped, and a back reference can double what it prints. So each node
// is weighed as the parser makes it, at about its printed size.
class WeighingAllocator {
 public:
  template <typename Kind, typename... Parts>
  Kind* makeNode(Parts&&... parts) {  // NOLINT(readability-identifier-naming): LLVM's name.
    size_t weight = (1 + ... + WeightOf(parts));
    if constexpr (std::is_same_v<Kind, itanium::ParameterPackExpansion>) weight *= longest_list_;
    // It stands for a node that comes later, so only a few copies of it are allowed.
    if constexpr (std::is_same_v<Kind, itanium::ForwardTemplateReference>) weight = limit / 8;
    if (weight > limit) throw std::length_error("name");
    auto* node = new (arena_.allocate(sizeof(Kind))) Kind(std::forward<Parts>(parts)...);
    weights_[node] = weight;
    return node;
  }

  void* allocateNodeArray(size_t count) {  // NOLINT(readability-identifier-naming): LLVM's name.
    longest_list_ = std::max(longest_list_, count);
    return arena_.allocate(std::max<size_t>(count, 1) * sizeof(void*));
  }

  size_t limit = 0;

 private:
  template <typename Part>
  size_t WeightOf(const Part& part) {
    if constexpr (std::is_convertible_v<Part, const itanium::Node*>) {
      return weights_[part];
    } else if constexpr (std::is_same_v<Part, itanium::NodeArray>) {
      size_t sum = 0;
      for (const itanium::Node* node : part) sum += weights_[node];
      return sum;
    } else if constexpr (std::is_same_v<Part, std::string_view>) {
      return part.size();
    }
    return 0;
  }

  std::pmr::monotonic_buffer_resource arena_;
  absl::flat_hash_map<const itanium::Node*, size_t> weights_;
  size_t longest_list_ = 1;
};

}  // namespace

std::string DemangleCxx20(std::string_view symbol, size_t max_size) {
  if (symbol.size() > kLongestSymbol) return {};
  itanium::ManglingParser<WeighingAllocator> parser(symbol.begin(), symbol.end());
  parser.ASTAllocator.limit = max_size;
  try {
    const itanium::Node* root = parser.parse();
    if (root == nullptr) return {};
    itanium::OutputBuffer output;
    root->print(output);
    const std::unique_ptr<char, decltype(&std::free)> text(output.getBuffer(), std::free);
    return {text.get(), output.getCurrentPosition()};
  } catch (const std::length_error&) {
    return {};
  }
}

}  // namespace typesight
