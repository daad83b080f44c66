// With -gsimple-template-names, clang names every instance of a template by the template alone:
// "vector" for "vector<int, std::allocator<int> >". The DIEs inside it still have the arguments.
#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/types/type_collector.h"

namespace typesight {

// The arguments in their brackets, as clang would have spelled them. Empty if `die` is no template,
// or its `name` has them already. `read` adds the type of a DIE to `types`.
std::string OmittedTemplateArguments(Dwarf_Die& die, std::string_view name,
                                     const TypeCollector& types,
                                     absl::FunctionRef<TypeId(Dwarf_Die&)> read);

}  // namespace typesight
