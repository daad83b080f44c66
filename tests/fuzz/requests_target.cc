// The input is a byte that picks a call, and then its request. An upload's messages each have their
// length before them.
#include <fmt/format.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/text_format.h>
#include <spdlog/spdlog.h>

#include "proto/checksum.h"
#include "server/daemon/fleet/upload.h"
#include "server/daemon/worker/child_file_reader.h"
#include "tests/fuzz/subjects.h"

namespace typesight {
namespace {

// The parts of a daemon that are behind its gRPC layer.
class DaemonParts {
 public:
  static DaemonParts& Get() {
    static DaemonParts parts;
    return parts;
  }

  template <typename Part>
  Part& part() {
    return std::get<Part&>(std::tie(service_, inventory_, intake_));
  }

 private:
  DaemonParts() {
    spdlog::set_level(spdlog::level::off);
    google::protobuf::SetLogHandler(nullptr);
  }

  Metrics metrics_;
  IndexCache cache_{FuzzBench() / "cache", IndexCache::kDefaultBudget};
  const WorkerOptions worker_{.program = DAEMON_PROGRAM};
  const ChildFileReader reader_{worker_};
  Sources sources_{FolderStore(FuzzBench() / "store"), {}, reader_, [](const BuildId&) {}};
  Service service_{SampleCatalog()};
  Inventory inventory_{sources_, cache_, *SampleCatalog()};
  const IntakeOptions limits_{.worker = worker_, .max_file_size = 1 << 20, .max_uploads = 1};
  Intake intake_{limits_, inventory_, sources_, cache_, *SampleCatalog(), metrics_};
};

struct Method {
  std::function<void(Bytes request)> call;
  Seeds requests;
};

template <typename Message>
std::string Encode(const std::string& text) {
  Message message;
  Require(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message.SerializeAsString();
}

template <typename Part, typename Request, typename Response>
Method MethodOf(absl::Status (Part::*method)(const Call&, const Request&, Response&),
                const std::vector<std::string>& examples) {
  const auto call = [method](Bytes bytes) {
    Part& part = DaemonParts::Get().part<Part>();
    Request request;
    Response response;
    if (!request.ParseFromArray(bytes.data(), bytes.size())) return;
    if ((part.*method)({}, request, response).ok()) CheckReply(response);
  };
  Seeds requests(examples.size());
  std::ranges::transform(examples, requests.begin(), Encode<Request>);
  return {call, requests};
}

// What is stored is listed and deleted again, so that no input depends on an earlier one.
void CallUpload(Bytes stream) {
  auto& inventory = DaemonParts::Get().part<Inventory>();
  ByteReader reader(stream);
  v1::DeleteRequest undo;
  Upload upload(DaemonParts::Get().part<Intake>());
  absl::StatusOr<Upload::Reply> reply = Upload::Reply();
  while (reply.ok() && !reply->has_value()) {
    const Bytes bytes = reader.Take(reader.Unsigned());
    v1::UploadRequest next;
    const bool has_next = !reader.overran() && next.ParseFromArray(bytes.data(), bytes.size());
    if (has_next && next.has_header()) undo.set_build_id(next.header().build_id());
    reply = has_next ? upload.Add({}, next) : upload.Finish({});
  }
  if (!reply.ok()) return;
  v1::ListBinariesResponse listing;
  Require(inventory.ListBinaries({}, {}, listing).ok() && listing.binaries_size() == 1);
  CheckReply(listing);
  v1::DeleteResponse deleted;
  Require(inventory.Delete({}, undo, deleted).ok() && deleted.found());
}

std::string UploadStream() {
  const std::string file = MakeFiles(
      "echo nop | as -o a.o; ld -n -s -e0 --build-id=0x6162636465666768 a.o -o made/a")[0];
  std::vector<v1::UploadRequest> messages(3);
  v1::UploadRequest::Header& header = *messages[0].mutable_header();
  header.set_build_id("abcdefgh");
  header.set_size(file.size());
  header.set_sha256(Sha256::Of(file));
  messages[1].set_chunk(file.substr(0, 10));
  messages[2].set_chunk(file.substr(10));
  std::vector<uint8_t> stream;
  for (const v1::UploadRequest& message : messages) {
    const std::string bytes = message.SerializeAsString();
    ByteWriter(stream).Unsigned(bytes.size());
    stream.insert(stream.end(), bytes.begin(), bytes.end());
  }
  return std::string(AsText(stream));
}

// `pattern` with each binary and form of address for {0}, and an address in that form for {1}.
std::vector<std::string> InEachForm(std::string_view pattern) {
  const std::tuple<std::string_view, const char*, Address> forms[] = {
      {kLibraryId, "", 0x1120},
      {kLibraryId, "meaning: SAMPLE_MEANING_SKIDDED file_offsets {}", 0x1124},
      {kLibraryId, "meaning: SAMPLE_MEANING_RETURN_ADDRESS load_bias: 0x1000", 0x2125},
      {kLibraryId, "mappings { mappings { start: 0x5000 limit: 0x6000 file_offset: 0x1000 } }",
       0x5120},
      {kModuleId, "symbol { name: 'burst' address: 0x5000 }", 0x5000},
      {kModuleId, "sections { sections { name: '.text' address: 0x5000 } }", 0x5000},
  };
  std::vector<std::string> requests;
  for (const auto& [id, form, address] : forms) {
    requests.push_back(fmt::format(fmt::runtime(pattern),
                                   fmt::format("build_id: '{}' form {{ {} }}", id, form), address));
  }
  return requests;
}

// Inputs name these by position, so new ones go last.
const std::vector<Method>& Methods() {
  const auto id = [] { return fmt::format("build_id: '{}' ", kModuleId); };
  static const std::vector<Method> methods = {
      MethodOf(
          &Service::Resolve,
          InEachForm(
              "frames: true holdings: true groups {{ {0} addresses: [{1}, 0] caller: [1, 0] }} "
              "callers {{ {0} addresses: {1} caller: 1 }}")),
      MethodOf(&Service::Symbolize,
               InEachForm("frame_rules: true groups {{ {0} addresses: [{1}, {1}] }} groups {{}}")),
      MethodOf(&Service::Explain, InEachForm("{0} address: {1}")),
      MethodOf(&Service::ListVariables, InEachForm("{0} address: {1}")),
      MethodOf(&Service::AnnotateFunction, InEachForm("{0} address: {1}")),
      MethodOf(&Service::GetStats, InEachForm("{0} addresses: {1}")),
      MethodOf(&Service::FindSymbols, InEachForm("{0} names: ['burst', '{1}']")),
      MethodOf(&Service::Aggregate, InEachForm("owners: true groups {{ addresses {{ {0} addresses: "
                                               "{1} }} weights: 2 latencies: 3 }}")),
      MethodOf(&Service::GetType, {id() + "name: 'device'"}),
      MethodOf(&Service::AnnotateProfile, {R"(profile: '\x32\0' meaning: SAMPLE_MEANING_EXACT)"}),
      MethodOf(&Service::Prefetch, {id() + "wait_ms: 1"}),
      MethodOf(&Inventory::ListBinaries, {"page_size: 1 page_token: 'ab12'"}),
      MethodOf(&Inventory::FindMissing, {"build_ids: ['a module', 'another']"}),
      MethodOf(&Inventory::Delete, {id()}),
      {CallUpload, {UploadStream()}},
  };
  return methods;
}

void FuzzRequest(Bytes input) {
  if (!input.empty()) Methods()[input[0] % Methods().size()].call(input.subspan(1));
}

Seeds RequestSeeds() {
  Seeds seeds;
  for (size_t number = 0; number < Methods().size(); ++number) {
    for (const std::string& request : Methods()[number].requests) {
      seeds.push_back(static_cast<char>(number) + request);
    }
  }
  return seeds;
}

}  // namespace

const FuzzTarget kRequestsTarget = {"requests", FuzzRequest, RequestSeeds};

}  // namespace typesight
