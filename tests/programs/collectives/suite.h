/* What the programs of this folder share. A launch over the network is slow, so the case `all`
 * runs a program's other cases in one. */
#ifndef SUITE_H
#define SUITE_H

#include "../ranks.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))
#define LAST (RANKS - 1)
#define OK(call) CHECK(call, OMPX_SUCCESS)

enum { DEVICES = 4, MAX_RANKS = 16, MAX_MEMBERS = DEVICES * MAX_RANKS };

CASE(all) {
  CHECK(RANKS <= MAX_RANKS, 1);
  for (int i = 0; i < case_count; i++) {
    if (cases[i].run == case_all) continue;
    if (RANK == 0) printf("case %s\n", cases[i].name);
    fflush(stdout);
    cases[i].run();
    barrier();
  }
}

/* A flag is a word from ompx_alloc. Awaiting it makes no call, so it drives no progress. */
static inline void raise_flag(int rank, uint64_t *flag) {
  ompx_atomic_fetch_add_u64(rank, flag, 1);
}

static inline void await_flag(const uint64_t *flag, uint64_t times) {
  while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < times) usleep(200);
}

/* Every rank, from the last to the first, so that an index is not a rank. */
static inline ompx_group_t *reversed_world(void) {
  int ranks[MAX_RANKS];
  ompx_group_t *group;
  for (int i = 0; i < RANKS; i++) ranks[i] = LAST - i;
  OK(ompx_group_create(&group, ranks, RANKS));
  return group;
}

/* Device 0 of every rank, then device 1 of every rank, and so on. */
static inline ompx_group_t *first_devices(int devices) {
  ompx_member_t members[MAX_MEMBERS];
  ompx_group_t *group;
  for (int i = 0; i < devices * RANKS; i++) members[i] = (ompx_member_t){i % RANKS, i / RANKS};
  OK(ompx_group_create_devices(&group, members, devices * RANKS));
  return group;
}

#endif
