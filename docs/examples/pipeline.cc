// usage: pipeline HOST:PORT [CA_FILE] <SAMPLES
// Reads lines of "BUILD-ID ADDRESS WEIGHT", the first two in hex, and sums the weights by member.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>

#include "absl/strings/escaping.h"
#include "client/client.h"
#include "client/connection.h"

int main(int argc, char** argv) {
  typesight::ConnectionOptions options = {.server = argc > 1 ? argv[1] : "localhost:7461"};
  if (const char* token = std::getenv("TYPESIGHT_TOKEN")) options.token = token;
  if (argc > 2 && !std::getline(std::ifstream(argv[2]), options.authority, '\0')) {
    std::cerr << "cannot read " << argv[2] << "\n";
    return 1;
  }
  const typesight::Client client(typesight::RemoteTransport(typesight::Connection(options)));

  std::map<std::string, std::string> build_ids;  // Owns the bytes that the samples point to.
  std::vector<typesight::Sample> samples;
  std::vector<uint64_t> weights;
  uint64_t address = 0;
  uint64_t weight = 0;
  for (std::string hex; std::cin >> hex >> std::hex >> address >> std::dec >> weight;) {
    samples.push_back({build_ids.emplace(hex, absl::HexStringToBytes(hex)).first->second, address});
    weights.push_back(weight);
  }
  if (!std::cin.eof()) {
    std::cerr << "sample " << samples.size() + 1 << " is not BUILD-ID ADDRESS WEIGHT\n";
    return 1;
  }

  // This groups by binary, splits batches, waits for indexes and retries.
  const absl::StatusOr<typesight::Resolution> resolution = client.Resolve(samples);
  if (!resolution.ok()) {
    std::cerr << resolution.status() << "\n";
    return 1;
  }

  // Samples share rows, so add up by row before touching a string.
  std::vector<uint64_t> by_row(resolution->answers.size());
  for (size_t n = 0; n < samples.size(); ++n) by_row[resolution->rows[n]] += weights[n];
  std::map<std::string, uint64_t> by_member;
  for (size_t row = 0; row < by_row.size(); ++row) {
    const typesight::v1::Answer& answer = resolution->answers[row];
    const bool is_data = answer.kind() == typesight::v1::MEMORY_KIND_DATA;
    by_member[is_data ? answer.type().name() + "\t" + answer.member() : "other"] += by_row[row];
  }
  for (const auto& [member, sum] : by_member) std::cout << sum << "\t" << member << "\n";
}
