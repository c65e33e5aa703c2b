/* Proof that a figure was taken over the network. With BENCH_INTERFACE set, every timed batch must
 * show in that interface's byte counters. */
#ifndef LINK_H
#define LINK_H

#include "bench.h"

#include <string.h>

/* Received and sent, or 0 if no interface is named. */
static inline size_t link_bytes(void) {
  const char *interface = getenv("BENCH_INTERFACE");
  if (!interface)
    return 0;
  FILE *table = fopen("/proc/net/dev", "r");
  char line[512], name[32];
  size_t received, sent;
  int found = 0;
  while (!found && table && fgets(line, sizeof line, table))
    if (sscanf(line, " %31[^:]: %zu %*u %*u %*u %*u %*u %*u %*u %zu", name, &received, &sent) == 3)
      found = !strcmp(name, interface);
  require(found, "BENCH_INTERFACE is not in /proc/net/dev");
  fclose(table);
  return received + sent;
}

static inline void require_traffic(size_t bytes_before, size_t payload) {
  require(!getenv("BENCH_INTERFACE") || link_bytes() - bytes_before >= payload,
          "the data did not cross the network interface");
}

#endif
