// A server's table of sessions, and the packets that arrive for them. See ../walkthrough.md.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct session {
#ifndef REORDERED
  uint64_t id;
  char user[56];
  uint64_t deadline;
  char peer[56];
  uint32_t quota;
  char agent[60];
  uint64_t bytes;
  char route[56];
#else
  uint64_t id;
  uint64_t deadline;
  uint64_t bytes;
  uint32_t quota;
  char user[56];
  char peer[56];
  char agent[60];
  char route[56];
#endif
};

#ifndef PACKETS
#define PACKETS 30000000
#endif

enum { kSessions = 1 << 20 };

__attribute__((noinline)) static int accept_packet(struct session *s, uint64_t now, uint32_t size) {
  if (s->id == 0) return 0;
  if (s->deadline < now) return 0;
  if (s->quota < size) return 0;
  s->bytes += size;
  return 1;
}

int main(void) {
  struct session *table = aligned_alloc(64, kSessions * sizeof(*table));
  if (table == NULL) return 1;
  for (uint64_t n = 0; n < kSessions; n++) {
    table[n] = (struct session){.id = n + 1, .deadline = UINT64_MAX, .quota = 1500};
  }
  uint64_t random = 1;
  long accepted = 0;
  for (uint64_t now = 0; now < PACKETS; now++) {
    random = random * 6364136223846793005 + 1442695040888963407;
    accepted += accept_packet(&table[(random >> 33) % kSessions], now, random >> 54);
  }
  printf("%ld packets accepted\n", accepted);
  free(table);
}
