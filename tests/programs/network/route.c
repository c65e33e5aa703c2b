/* What only the route between nodes can get wrong. Two ranks or more. */
#include "../ranks.h"
#include "memory_use.h"

#define LAST (RANKS - 1)

/* The target makes no call until rank 0 has finished every kind of operation on it. */
static void serve_unattended(void (*pass_time)(void)) {
  enum { COUNT = 3 << 20 };
  int *data = ompx_alloc(COUNT * sizeof *data), *mine = malloc(COUNT * sizeof *mine);
  uint64_t *words = ompx_alloc(2 * sizeof *words), *done = words + 1;
  if (RANK == 0) {
    fill(mine, COUNT, 7);
    ompx_put(LAST, data, mine, COUNT * sizeof *mine);
    ompx_fence();
    memset(mine, 0, COUNT * sizeof *mine);
    ompx_get(mine, LAST, data, COUNT * sizeof *mine);
    ompx_fence();
    CHECK(mismatches(mine, COUNT, 7), 0);
    ompx_lock(LAST, words);
    ompx_unlock(LAST, words);
    /* Nor does the sender make a call while this one travels. */
    ompx_put_signal(LAST, data, mine, COUNT * sizeof *mine, done, 1);
  }
  if (RANK == 0 || RANK == LAST)
    while (!__atomic_load_n(done, __ATOMIC_ACQUIRE)) {
      pass_time();
    }
  if (RANK == LAST) ompx_atomic_store_u64(0, done, 1);
  barrier();
}

static void compute(void) {}
static void doze(void) { usleep(20000); }

CASE(a_computing_rank_is_served) { serve_unattended(compute); }
CASE(a_sleeping_rank_is_served) { serve_unattended(doze); }

CASE(a_flood_of_puts_takes_bounded_memory) {
  enum { PUTS = 100000, WORDS = 256 };
  int(*inbox)[WORDS] = ompx_alloc(PUTS * sizeof *inbox);
  int *out = malloc((PUTS + WORDS) * sizeof *out);
  uint64_t *signal = ompx_alloc(sizeof *signal);
  fill(out, PUTS + WORDS, RANK);
  ompx_put(NEXT, inbox, out, 4);
  barrier();
  long before = status_kib("VmRSS");
  for (int i = 0; i < PUTS; i++) ompx_put(NEXT, inbox[i], out + i, sizeof *inbox);
  /* These carry a copy of their bytes, 100 MB in all. */
  for (int i = 0; i < PUTS; i++) ompx_put_signal(NEXT, inbox[i], out + i, sizeof *inbox, signal, 1);
  barrier();
  CHECK(*signal, PUTS);
  for (int i = 0; i < PUTS; i++) CHECK(mismatches(inbox[i], WORDS, PREVIOUS + i), 0);
  long grown = status_kib("VmHWM") - before;
  CHECK(grown > 48 << 10 ? grown : 0, 0);
}

CASE(strided_transfers_of_every_block_size) {
  enum { BYTES = 1 << 20 };
  unsigned char *inbox = ompx_alloc(BYTES), *out = malloc(BYTES), *back = malloc(BYTES);
  for (int i = 0; i < BYTES; i++) out[i] = (unsigned char)(1 + i % 251);
  size_t blocks[] = {1, 7, 100, 2047, 2048, 9000};
  for (size_t *block = blocks; block < blocks + 6; block++) {
    size_t stride = *block + 13, count = BYTES / (stride + 4);
    memset(inbox, 0, BYTES);
    memset(back, 0, BYTES);
    barrier();
    ompx_put_strided(NEXT, inbox, stride, out, *block + 1, *block, count);
    barrier();
    ompx_get_strided(back, stride + 4, NEXT, inbox, stride, *block, count);
    barrier();
    for (size_t i = 0; i < BYTES; i++) {
      size_t n = i / stride, at = i % stride, m = i / (stride + 4), back_at = i % (stride + 4);
      CHECK(inbox[i], n < count && at < *block ? out[n * (*block + 1) + at] : 0);
      CHECK(back[i], m < count && back_at < *block ? out[m * (*block + 1) + back_at] : 0);
    }
  }
}

CASE(a_copy_between_two_other_ranks) {
  enum { COUNT = 3 << 20 };
  int *from = ompx_alloc(COUNT * sizeof *from), *to = ompx_alloc(COUNT * sizeof *to);
  fill(from, COUNT, RANK);
  barrier();
  if (RANK == 0)
    CHECK(omp_target_memcpy(to, from, COUNT * sizeof *to, 0, 0, ompx_remote_device(LAST, HOST),
                            ompx_remote_device(1, HOST)),
          0);
  barrier();
  if (RANK == LAST) CHECK(mismatches(to, COUNT, 1), 0);
}

/* A card cannot register read-only pages for every kind of access. */
CASE(a_source_in_read_only_memory) {
  static const int table[40000] = {1, [39999] = 2};
  int *inbox = ompx_alloc(sizeof table);
  ompx_put(NEXT, inbox, table, sizeof table);
  barrier();
  CHECK(memcmp(inbox, table, sizeof table), 0);
}

CASE(buffers_that_come_and_go_leave_nothing_registered) {
  long before = 0;
  for (int round = 0; round < 600; round++) {
    if (round == 100) before = heap_bytes();
    int field[16] = {0};
#pragma omp target data map(tofrom : field)
    {
      barrier();
      ompx_put(NEXT, field, &round, sizeof round);
      barrier();
    }
    CHECK(field[0], round);
  }
  long grown = heap_bytes() - before;
  CHECK(grown > 500 * 32 ? grown : 0, 0);
}

/* The program lacks a fence, but must not get another buffer's bytes for that. */
CASE(a_source_that_is_freed_early_still_arrives) {
  enum { COUNT = 8 << 20 };
  int *inbox = ompx_alloc(COUNT * sizeof *inbox), *source = omp_target_alloc(4 * COUNT, 0);
  fill(source, COUNT, RANK);
  ompx_put(NEXT, inbox, source, COUNT * sizeof *inbox);
  omp_target_free(source, 0);
  memset(omp_target_alloc(4 * COUNT, 0), 0, 4 * COUNT);
  barrier();
  CHECK(mismatches(inbox, COUNT, PREVIOUS), 0);
}
