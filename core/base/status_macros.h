#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if `expression`, an absl::Status, is an error.
#define RETURN_IF_ERROR(expression)                                   \
  do {                                                                \
    if (absl::Status error = (expression); !error.ok()) return error; \
  } while (false)

// Assigns the value of `expression`, an absl::StatusOr, to `target`, or returns its error.
#define ASSIGN_OR_RETURN(target, expression) \
  TYPESIGHT_ASSIGN_OR_RETURN(TYPESIGHT_JOIN(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TYPESIGHT_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                  \
  if (!result.ok()) return result.status();                    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define TYPESIGHT_JOIN(left, right) TYPESIGHT_JOIN_EXPANDED(left, right)
#define TYPESIGHT_JOIN_EXPANDED(left, right) left##right
