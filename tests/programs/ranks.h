/* Shorthand for the cases that run on several ranks. */
#ifndef RANKS_H
#define RANKS_H

#include "cases.h"
#include <diomp.h>

#define RANK omp_get_rank_num()
#define RANKS omp_get_num_ranks()
#define NEXT ((RANK + 1) % RANKS)
#define PREVIOUS ((RANK + RANKS - 1) % RANKS)
#define HOST omp_get_initial_device()

static inline void barrier(void) { CHECK(ompx_barrier(OMPX_WORLD), 0); }

static inline int transfers_are_held(void) {
  const char *setting = getenv("DIOMP_HOLD_TRANSFERS");
  return setting && strcmp(setting, "1") == 0;
}

/* Collective. Whether `rank` shares this one's node, by the host's name and the settings. */
static inline int is_near(int rank) {
  const char *transport = getenv("DIOMP_TRANSPORT"), *node = getenv("DIOMP_NODE");
  char host[65] = "", mine[128] = "", nodes[RANKS][128];
  gethostname(host, sizeof host - 1);
  int alone = transport && strcmp(transport, "fabric") == 0 ? RANK : -1;
  snprintf(mine, sizeof mine, "%s %s %d", host, node ? node : "", alone);
  CHECK(ompx_allgather(mine, nodes, sizeof mine, OMPX_WORLD), 0);
  return strcmp(nodes[rank], mine) == 0;
}

/* Collective. */
static inline int is_one_node(void) {
  int all = 1;
  for (int rank = 0; rank < RANKS; rank++) all &= is_near(rank);
  return all;
}

/* In the error-code mode: `call` returns `code`, and its message has `word` in it. */
#define REFUSED(call, code, word)                                                                  \
  do {                                                                                             \
    CHECK(call, code);                                                                             \
    FAILED_WITH(code, word);                                                                       \
  } while (0)

#define FAILED_WITH(code, word)                                                                    \
  do {                                                                                             \
    if (!strstr(ompx_error_message(), word)) fprintf(stderr, "%s\n", ompx_error_message());        \
    CHECK(strstr(ompx_error_message(), word) != NULL, 1);                                          \
    CHECK(ompx_last_error(), code);                                                                \
  } while (0)

#endif
