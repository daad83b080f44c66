// The rules by which a value comes to have a type. An answer is as good as the weakest rule behind
// it, so that one is carried along. docs/accuracy.md says how often each is wrong.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/base/table.h"
#include "core/program/answer.h"

namespace typesight {

// From the strongest evidence to the weakest, so that std::max picks the weaker of two.
enum class Rule : uint8_t {
  kVariable,
  kTracked,

  // Inferred within the function.
  kUse,            // The value is passed, returned, stored or named as the type on every path.
  kSomePaths,      // That happens only on some of the paths ahead.
  kOtherBranch,    // It happens on another branch, and no branch gives the value a third type.
  kOneInput,       // Some inputs of a phi have the type, and the others have none.
  kUnionArm,       // It was loaded from a union, of whose arms only one points to a type that fits.
  kContainerNode,  // A node type holds both the links and the element that are known to be here.

  // Guessed from precedents.
  kNeighbour,  // An offset outside a record is in a neighbouring element of an array.
  kReturnedArgument,
  kSoleArm,  // As kUnionArm, in a union that also has a `void *`. Other functions confirm the arm.
  kUnionHabit,  // The unit nearly always means one arm of the union that the value was loaded from.
  kMember,      // These five go by the pointer's provenance.
  kResult,
  kParameter,
  kSum,
  kMask,
  kCast,
  kPayload,
};

constexpr Evidence EvidenceOf(Rule rule) {
  return rule == Rule::kVariable   ? Evidence::kVariable
         : rule == Rule::kTracked  ? Evidence::kTracked
         : rule < Rule::kNeighbour ? Evidence::kInferred
                                   : Evidence::kGuessed;
}

inline std::string_view NameOf(Rule rule) {
  static constexpr std::array kNames = {"variable",     "tracked",
                                        "use",          "some_paths",
                                        "other_branch", "one_input",
                                        "union_arm",    "container_node",
                                        "neighbour",    "returned_argument",
                                        "sole_arm",     "union_habit",
                                        "member",       "result",
                                        "parameter",    "sum",
                                        "mask",         "cast",
                                        "payload"};
  static_assert(kNames.size() == Raw(Rule::kPayload) + 1);
  return kNames[Raw(rule)];
}

}  // namespace typesight
