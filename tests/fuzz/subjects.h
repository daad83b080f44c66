// The binaries and services that targets put their questions to.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "server/service/catalog/catalog.h"
#include "server/service/service.h"
#include "tests/fuzz/targets.h"
#include "tests/support/workbench.h"

namespace typesight {

// The process's folder for files. It has links to the fixtures of the other tests.
const Workbench& FuzzBench();

// Runs shell commands there, and returns the files that they leave in the folder `made`.
Seeds MakeFiles(std::string_view commands);

// Of two small binaries for x86-64. The library's code is at 0x1000, in memory and in its file.
inline constexpr std::string_view kLibraryId = "library!";
inline constexpr std::string_view kModuleId = "a module";

std::filesystem::path SampleIndex(std::string_view id);

// Has those two, and no other.
std::shared_ptr<Catalog> SampleCatalog();

// Parses a reply as a client would, which refuses text that is not UTF-8.
void CheckReply(const google::protobuf::MessageLite& reply);

// Makes every kind of call about an index, if it opens. `choice` picks the functions.
bool AskAboutIndex(const std::filesystem::path& path, uint64_t choice);

}  // namespace typesight
