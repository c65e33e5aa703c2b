/* The least that shows a job to work. */
#ifndef RING_H
#define RING_H

#include "../ranks.h"
#include <signal.h>

/* Passes each rank's number to the next rank's device. */
static inline void ring(void) {
  int mine = RANK, received = -1;
#pragma omp target data map(to : mine) map(tofrom : received)
  {
    barrier();
    ompx_put(NEXT, &received, &mine, sizeof mine);
    barrier();
  }
  CHECK(received, PREVIOUS);
}

static inline void report(void) { printf("rank %d of %d\n", RANK, RANKS); }

static volatile sig_atomic_t is_told;
static inline void on_signal(int number) { is_told = number; }

/* On SIGUSR2 rank 1 leaves, in the way that the argument names. The others are outside diomp. */
static inline void fail_on_rank_1(void) {
  uint64_t *words = ompx_alloc(sizeof *words);
#pragma omp target
  {}
  signal(SIGUSR2, on_signal);
  barrier();
  printf("pid %d\n", (int)getpid());
  while (!is_told) usleep(1000);
  if (RANK == 1) {
    if (strcmp(case_argument, "error") == 0) ompx_put(RANKS, words, words, sizeof *words);
    if (strcmp(case_argument, "kill") == 0) raise(SIGKILL);
    if (strcmp(case_argument, "exit") == 0) exit(3);
  }
  for (;;) pause();
}

#endif
