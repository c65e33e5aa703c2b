/* Signals, atomics and locks. Any number of ranks. */
#include "together.h"
#include <sched.h>

enum { THREADS = 3 };

CASE(a_signal_follows_its_bytes) {
  enum { COUNT = 20000 };
  int *inbox = ompx_alloc(COUNT * sizeof *inbox), out[COUNT];
  uint64_t *arrived = ompx_alloc(2 * sizeof *arrived), *consumed = arrived + 1;
  for (int round = 1; round <= 100; round++) {
    fill(out, COUNT, round + RANK);
    CHECK(ompx_put_signal(NEXT, inbox, out, sizeof out, arrived, 1), 0);
    CHECK(ompx_signal_wait(arrived, round), 0);
    CHECK(inbox[COUNT - 1], round + PREVIOUS + COUNT - 1);
    CHECK(mismatches(inbox, COUNT, round + PREVIOUS), 0);
    ompx_put_signal(PREVIOUS, inbox, out, 0, consumed, 1);
    ompx_signal_wait(consumed, round);
    ompx_fence();
  }
}

CASE(signals_add_up) {
  int *table = ompx_alloc(RANKS * sizeof *table), mine = RANK;
  uint64_t *signal = ompx_alloc(sizeof *signal), large = 1ull << 33;
  CHECK(ompx_signal_fetch(signal), 0);
  barrier();
  /* Late enough that the waiter is asleep, and with the low half of the signal unchanged. */
  if (RANK != 0) usleep(30000);
  ompx_put_signal(0, table + RANK, &mine, sizeof mine, signal, large);
  if (RANK == 0) {
    ompx_signal_wait(signal, RANKS * large);
    CHECK(mismatches(table, RANKS, 0), 0);
    CHECK(ompx_signal_fetch(signal), RANKS * large);
  }
  ompx_fence();
}

CASE(waiting_for_any_signal) {
  uint64_t *signals = ompx_alloc(4 * sizeof *signals);
  size_t which = 9;
  ompx_put_signal(NEXT, signals, signals, 0, signals, 1);
  usleep(5000 * RANK);
  ompx_put_signal(NEXT, signals, signals, 0, signals + 1 + RANK % 3, 2);
  CHECK(ompx_signal_wait_any(signals, 4, 2, &which), 0);
  CHECK(which, 1 + PREVIOUS % 3);
}

CASE(a_thread_may_signal_its_own_rank) {
  uint64_t *signal = ompx_alloc(sizeof *signal);
  if (RANK != 0) return; /* the wait is not hopeless just because all peers are gone */
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    CHECK(ompx_signal_wait(signal, 1), 0);
  } else {
    usleep(50000);
    ompx_put_signal(0, signal, signal, 0, signal, 1);
  }
}

CASE(an_atomic_wakes_a_signal_wait) {
  uint64_t *signal = ompx_alloc(sizeof *signal);
  if (RANK != 0) usleep(30000);
  ompx_atomic_fetch_add_u64(0, signal, 1);
  if (RANK == 0) CHECK(ompx_signal_wait(signal, RANKS), 0);
  barrier();
}

/* The word lies between two others, which must stay zero. */
#define CHECK_EVERY_OPERATION(T, S)                                                                \
  do {                                                                                             \
    T *words = ompx_alloc(3 * sizeof(T)), *p = words + 1, ones = (T) - 1;                          \
    T least = ones < 1 ? ones : 6, greatest = ones < 1 ? 6 : ones;                                 \
    CHECK(ompx_atomic_store_##S(NEXT, p, ones), 0);                                                \
    CHECK(ompx_atomic_load_##S(NEXT, p), ones);                                                    \
    CHECK(ompx_atomic_fetch_add_##S(NEXT, p, 4), ones);                                            \
    CHECK(ompx_atomic_swap_##S(NEXT, p, 10), 3);                                                   \
    CHECK(ompx_atomic_compare_swap_##S(NEXT, p, 11, 99), 10);                                      \
    CHECK(ompx_atomic_compare_swap_##S(NEXT, p, 10, 12), 10);                                      \
    CHECK(ompx_atomic_fetch_and_##S(NEXT, p, 10), 12);                                             \
    CHECK(ompx_atomic_fetch_or_##S(NEXT, p, 11), 8);                                               \
    CHECK(ompx_atomic_fetch_xor_##S(NEXT, p, 13), 11);                                             \
    CHECK(ompx_atomic_fetch_min_##S(NEXT, p, ones), 6);                                            \
    CHECK(ompx_atomic_swap_##S(NEXT, p, 6), least);                                                \
    CHECK(ompx_atomic_fetch_max_##S(NEXT, p, ones), 6);                                            \
    barrier();                                                                                     \
    CHECK(*p, greatest);                                                                           \
    CHECK(words[0] | words[2], 0);                                                                 \
  } while (0)

CASE(every_atomic_of_every_type) {
  CHECK_EVERY_OPERATION(int32_t, i32);
  CHECK_EVERY_OPERATION(int64_t, i64);
  CHECK_EVERY_OPERATION(uint32_t, u32);
  CHECK_EVERY_OPERATION(uint64_t, u64);
}

CASE(contended_atomics_lose_nothing) {
  /* Between nodes each is a round trip. */
  const int ROUNDS = is_one_node() ? 20000 : 150;
  /* Atomics are never held, so with many nodes this would be a slow repeat of the run without. */
  if (transfers_are_held() && !is_one_node() && RANKS > 3) return;
  int64_t *tickets = ompx_target_alloc(sizeof *tickets, 0), *sum = ompx_alloc(sizeof *sum);
  uint32_t *swapped = ompx_alloc(sizeof *swapped);
  int64_t mine = 0, total = (int64_t)RANKS * THREADS * ROUNDS;
#pragma omp parallel for num_threads(THREADS) reduction(+ : mine)
  for (int i = 0; i < THREADS * ROUNDS; i++) {
    mine += ompx_atomic_fetch_add_i64(0, tickets, 1);
    uint32_t guess = 0, seen;
    while ((seen = ompx_atomic_compare_swap_u32(0, swapped, guess, guess + 1)) != guess)
      guess = seen;
  }
  ompx_atomic_fetch_add_i64(0, sum, mine);
  barrier();
  CHECK(ompx_atomic_load_i64(0, sum), total * (total - 1) / 2);
  CHECK(ompx_atomic_load_u32(0, swapped), total);
}

CASE(a_lock_excludes_ranks_and_threads) {
  enum { ROUNDS = 100 };
  ompx_lock_t *lock = ompx_alloc(sizeof *lock);
  int *counter = ompx_alloc(sizeof *counter), owner = RANKS - 1;
#pragma omp parallel for num_threads(THREADS)
  for (int i = 0; i < THREADS * ROUNDS; i++) {
    int value = -1;
    CHECK(ompx_lock(owner, lock), 0);
    ompx_get(&value, owner, counter, sizeof value);
    ompx_fence();
    if (i % 16 == 0) sched_yield();
    value++;
    ompx_put(owner, counter, &value, sizeof value);
    CHECK(ompx_unlock(owner, lock), 0);
  }
  barrier();
  CHECK(ompx_atomic_load_i32(owner, counter), RANKS * THREADS * ROUNDS);
}

CASE(exactly_one_trylock_succeeds) {
  ompx_lock_t *lock = ompx_alloc(sizeof *lock);
  int *winners = ompx_alloc(sizeof *winners);
  for (int round = 1; round <= 10; round++) {
    int acquired = -1;
    CHECK(ompx_trylock(0, lock, &acquired), 0);
    ompx_atomic_fetch_add_i32(0, winners, acquired != 0);
    barrier();
    CHECK(ompx_atomic_load_i32(0, winners), round);
    if (acquired) ompx_unlock(0, lock);
    barrier();
  }
}
