#include "tests/fuzz/subjects.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "core/index/indexer.h"

namespace typesight {
namespace {

constexpr size_t kMostFunctions = 64;
constexpr size_t kMostTypes = 64;
constexpr size_t kMostAddresses = 4096;
constexpr size_t kFunctionsAsked = 3;
constexpr int kMostExplained = 4;  // In each function.

using IndexesById = std::map<std::string_view, IndexPtr>;

class FixedLoader final : public Loader {
 public:
  explicit FixedLoader(IndexesById indexes) : indexes_(std::move(indexes)) {}

  void Start(std::shared_ptr<Load> load) override {
    const auto found = indexes_.find(load->id.bytes());
    if (found == indexes_.end()) return load->Finish(absl::NotFoundError("no such binary"));
    load->Finish(found->second);
  }

 private:
  const IndexesById indexes_;
};

std::shared_ptr<Catalog> CatalogOf(IndexesById indexes) {
  return std::make_shared<Catalog>(std::make_unique<FixedLoader>(std::move(indexes)),
                                   CatalogOptions{.entries = 100});
}

class Questioner {
 public:
  explicit Questioner(const IndexPtr& index)
      : program_(index->program()), service_(CatalogOf({{kLibraryId, index}})) {}

  // Asking about every function would take longer than indexing them.
  void AskAll(uint64_t choice) {
    Ask(&Service::GetStats, About<v1::GetStatsRequest>());
    const auto& functions = program_.debug.functions;
    for (size_t n = 0; n < std::min(functions.size(), kFunctionsAsked); ++n) {
      AskAboutFunction(functions[(choice + n) % functions.size()].entry);
    }
    for (size_t n = 0; n < std::min(functions.size(), kMostFunctions); ++n) {
      addresses_.insert({functions[n].entry, functions[n].entry + choice % 32});
    }
    AskAboutAddresses();
    for (const std::string& name : type_names_) {
      auto request = About<v1::GetTypeRequest>();
      request.set_name(name);
      Ask(&Service::GetType, request);
    }
    Ask(&Service::FindSymbols, symbols_);
  }

 private:
  template <typename Request>
  static Request About() {
    Request request;
    request.set_build_id(std::string(kLibraryId));
    return request;
  }

  template <typename Request>
  static Request At(Address address) {
    auto request = About<Request>();
    request.set_address(address);
    return request;
  }

  template <typename Request, typename Response>
  Response Ask(absl::Status (Service::*method)(const Call&, const Request&, Response&),
               const Request& request) {
    Response response;
    if ((service_.*method)({}, request, response).ok()) CheckReply(response);
    return response;
  }

  void AskAboutFunction(Address entry) {
    const auto listing = Ask(&Service::AnnotateFunction, At<v1::AnnotateFunctionRequest>(entry));
    symbols_.add_names(listing.function());
    addresses_.insert(entry - 1);
    int explained = 0;
    for (const auto& instruction : listing.instructions()) {
      const Address address = instruction.address();
      if (addresses_.size() < kMostAddresses) addresses_.insert(address);
      if (listing.answers().width(instruction.row()) != 0 && ++explained <= kMostExplained) {
        Ask(&Service::Explain, At<v1::ExplainRequest>(address));
        Ask(&Service::ListVariables, At<v1::ListVariablesRequest>(address));
      }
    }
    for (const v1::TypeSummary& type : listing.answers().types()) {
      if (type_names_.size() < kMostTypes) type_names_.insert(type.name());
    }
  }

  void AskAboutAddresses() {
    v1::ResolveRequest request;
    request.set_frames(true);
    auto group = About<v1::AddressGroup>();
    group.mutable_addresses()->Add(addresses_.begin(), addresses_.end());
    request.set_holdings(true);
    *request.add_callers() = group;
    for (int n = 0; n < group.addresses_size(); ++n) group.add_caller(n);
    *request.add_groups() = group;
    group.mutable_form()->set_meaning(v1::SAMPLE_MEANING_SKIDDED);
    group.mutable_form()->mutable_file_offsets();
    *request.add_groups() = group;
    Ask(&Service::Resolve, request);
  }

  const Program& program_;
  Service service_;
  std::set<Address> addresses_;
  std::set<std::string> type_names_;
  v1::FindSymbolsRequest symbols_ = About<v1::FindSymbolsRequest>();
};

}  // namespace

const Workbench& FuzzBench() {
  static const Workbench bench;
  [[maybe_unused]] static const std::string linked = bench.Run(
      "ln -s '" TESTS_FOLDER "'/flow/fixtures/* '" TESTS_FOLDER "'/toolchains/fixtures/* .");
  return bench;
}

Seeds MakeFiles(std::string_view commands) {
  FuzzBench().Run(fmt::format("rm -rf made; mkdir made\n{}", commands));
  Seeds files;
  for (const auto& file : std::filesystem::directory_iterator(FuzzBench() / "made")) {
    files.push_back(FuzzBench().Read(file.path().native()));
  }
  return files;
}

std::filesystem::path SampleIndex(std::string_view id) {
  const std::filesystem::path binary = FuzzBench() / id;
  std::filesystem::path index = binary.native() + ".index";
  if (std::filesystem::exists(index)) return index;
  // Indexes must not differ by the name of the folder.
  FuzzBench().Run(fmt::format(
      "gcc -O2 -g -nostdlib -fdebug-prefix-map=$PWD=. -o '{}' {}", id,
      id == kLibraryId ? "-shared -fPIC classes.cpp" : "-r -fno-pic -mcmodel=kernel driver.c"));
  Require(BuildIndex({.executable = binary, .debug = binary}, index, {}).ok());
  return index;
}

std::shared_ptr<Catalog> SampleCatalog() {
  const auto open = [](std::string_view id) {
    return std::pair(id, LoadedIndex::Open(SampleIndex(id), {}).value());
  };
  static const std::shared_ptr<Catalog> catalog = CatalogOf({open(kLibraryId), open(kModuleId)});
  return catalog;
}

void CheckReply(const google::protobuf::MessageLite& reply) {
  const std::unique_ptr<google::protobuf::MessageLite> received(reply.New());
  Require(received->ParseFromString(reply.SerializeAsString()));
}

bool AskAboutIndex(const std::filesystem::path& path, uint64_t choice) {
  const absl::StatusOr<IndexPtr> index = LoadedIndex::Open(path, {});
  if (index.ok()) Questioner(*index).AskAll(choice);
  return index.ok();
}

}  // namespace typesight
