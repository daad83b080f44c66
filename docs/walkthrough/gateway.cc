// A gateway that looks up the session of each packet, meters it and picks its route. See
// ../walkthrough.md.
#include <array>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#ifndef PACKETS
#define PACKETS 3000000
#endif

struct alignas(64) Session {
#ifndef REORDERED
  bool is_open = true;
  std::string user;
  std::string agent;
  uint64_t deadline = UINT64_MAX;
  std::array<char, 64> peer = {};
  uint32_t quota = 1500;
  std::array<char, 60> ticket = {};
  uint64_t bytes = 0;
#else
  uint64_t deadline = UINT64_MAX;
  uint64_t bytes = 0;
  uint32_t quota = 1500;
  bool is_open = true;
  std::string user;
  std::string agent;
  std::array<char, 64> peer = {};
  std::array<char, 60> ticket = {};
#endif
};

struct Route {
  uint32_t port = 0;
  uint64_t packets = 0;
};

class Gateway {
 public:
  static constexpr uint64_t kSessions = 1 << 20;

  Gateway() : sessions_(kSessions), bytes_by_peer_(1 << 22), bytes_by_port_(16) {
    for (uint32_t n = 0; n < kSessions; ++n) slots_[TokenOf(n)] = n;
    for (uint32_t n = 0; n < 200; ++n) routes_[n << 24] = {n % 16};
  }

  static uint64_t TokenOf(uint64_t number) { return number * 0x9e3779b97f4a7c15; }

  [[gnu::noinline]] bool Forward(uint64_t token, uint32_t peer, uint32_t size, uint64_t now) {
    const auto slot = slots_.find(token);
    if (slot == slots_.end() || !Admit(sessions_[slot->second], size, now)) return false;
    Route& route = std::prev(routes_.upper_bound(peer))->second;
    ++route.packets;
    bytes_by_port_[route.port] += size;
    bytes_by_peer_[peer % bytes_by_peer_.size()] += size;
    return true;
  }

  // Closes the sessions that have run out of time or quota.
  [[gnu::noinline]] void Expire(uint64_t now) {
    for (Session& session : sessions_) {
      if (session.is_open && (session.deadline < now || session.bytes / 1024 > session.quota)) {
        session.is_open = false;
      }
    }
  }

 private:
  static bool Admit(Session& session, uint32_t size, uint64_t now) {
    if (!session.is_open || session.deadline < now || session.quota < size) return false;
    session.bytes += size;
    return true;
  }

  std::unordered_map<uint64_t, uint32_t> slots_;
  std::vector<Session> sessions_;
  std::map<uint32_t, Route> routes_;
  std::vector<uint64_t> bytes_by_peer_;
  std::vector<uint64_t> bytes_by_port_;
};

int main() {
  Gateway gateway;
  uint64_t random = 1;
  int forwarded = 0;
  for (uint64_t now = 0; now < PACKETS; ++now) {
    random = random * 6364136223846793005 + 1442695040888963407;
    const uint64_t token = Gateway::TokenOf((random >> 33) % Gateway::kSessions);
    forwarded += gateway.Forward(token, random >> 24, random >> 54, now) ? 1 : 0;
    if (now % 16384 == 0) gateway.Expire(now);
  }
  std::printf("%d packets forwarded\n", forwarded);
}
