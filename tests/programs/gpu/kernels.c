/* Calls inside a target region. They run as they are on the CPU device, and through the table and
 * the queue when built with __DIOMP_GPU__, as for a GPU. */
#include "../one_sided/together.h"

#define DEVICE omp_get_default_device()

enum { N = 3000 };

/* An int on the device, read by the host. */
static int peek(const int *p) {
  int value;
  CHECK(omp_target_memcpy(&value, p, sizeof value, 0, 0, HOST, DEVICE), 0);
  return value;
}

CASE(rank_queries) {
  ompx_group_t *reversed;
  CHECK(ompx_group_split(&reversed, OMPX_WORLD, 0, -RANK), 0);
  int found[6];
#pragma omp target map(from : found) firstprivate(reversed)
  {
    found[0] = omp_get_rank_num(), found[1] = omp_get_num_ranks();
    found[2] = ompx_group_rank(OMPX_WORLD), found[3] = ompx_group_size(OMPX_WORLD);
    found[4] = ompx_group_rank(reversed), found[5] = ompx_group_size(reversed);
  }
  const int expected[] = {RANK, RANKS, RANK, RANKS, RANKS - 1 - RANK, RANKS};
  for (int i = 0; i < 6; i++) CHECK(found[i], expected[i]);
}

/* The second round finds the windows that the first has left. */
CASE(put_and_get) {
  static int mine[N], inbox[N], fetched[N];
  fill(mine, N, 10000 * RANK);
#pragma omp target data map(to : mine) map(alloc : inbox)
  for (int round = 0; round < 2; round++) {
    barrier();
    int code = 0;
#pragma omp target map(tofrom : code) map(from : fetched)
    {
      code |= ompx_put(NEXT, inbox + round, mine + round, (N - round) * sizeof(int));
      code |= ompx_get(fetched, NEXT, mine, sizeof fetched);
      code |= ompx_barrier(OMPX_WORLD);
    }
#pragma omp target update from(inbox)
    CHECK(code, 0);
    CHECK(mismatches(inbox, N, 10000 * PREVIOUS), 0);
    CHECK(mismatches(fetched, N, 10000 * NEXT), 0);
  }
}

/* The host cannot reach these, whether they fit in a slot or not. */
CASE(a_threads_own_variables) {
  int *inbox = ompx_target_alloc((N + 1) * sizeof(int), DEVICE), wrong = 0;
#pragma omp target map(tofrom : wrong) is_device_ptr(inbox)
  {
    int one = 7 + RANK, many[N], back[N + 1];
    for (int i = 0; i < N; i++) many[i] = RANK - i;
    ompx_put(NEXT, inbox, many, sizeof many);
    ompx_put(NEXT, inbox + N, &one, sizeof one);
    ompx_fence();
    ompx_get(back, NEXT, inbox, sizeof back);
    ompx_fence();
    for (int i = 0; i < N; i++) wrong += back[i] != RANK - i;
    wrong += back[N] != 7 + RANK;
  }
  CHECK(wrong, 0);
  barrier();
  CHECK(peek(inbox + N), 7 + PREVIOUS);
}

CASE(every_thread_puts) {
  enum { COUNT = 200 };
  int *inbox = ompx_target_alloc(COUNT * sizeof(int), DEVICE), found[COUNT];
  uint64_t *signal = ompx_target_alloc(8, DEVICE);
#pragma omp target teams distribute parallel for is_device_ptr(inbox, signal)
  for (int i = 0; i < COUNT; i++) {
    int value = 1000 * RANK + i;
    ompx_put_signal(NEXT, inbox + i, &value, sizeof value, signal, 1);
    ompx_fence();
  }
#pragma omp target is_device_ptr(inbox, signal) map(from : found)
  {
    ompx_signal_wait(signal, COUNT);
    for (int i = 0; i < COUNT; i++) found[i] = inbox[i];
  }
  CHECK(mismatches(found, COUNT, 1000 * PREVIOUS), 0);
}

/* One kernel on each rank, which passes a token round and round. */
CASE(a_ring_within_one_kernel) {
  enum { ROUNDS = 20 };
  int *token = ompx_target_alloc(sizeof(int), DEVICE), wrong = 0;
  uint64_t *signal = ompx_target_alloc(8, DEVICE);
#pragma omp target is_device_ptr(token, signal) map(tofrom : wrong)
  for (int round = 0; round < ROUNDS; round++) {
    ompx_signal_wait(signal, round + (RANK > 0));
    wrong += *token != round * RANKS + RANK;
    int next = *token + 1;
    ompx_put_signal(NEXT, token, &next, sizeof next, signal, 1);
    ompx_fence();
  }
  CHECK(wrong, 0);
  barrier();
}

/* A host's addition is a read and a write, and must lose none of a kernel's. */
CASE(hosts_and_kernels_add_to_one_signal) {
  enum { FROM_KERNEL = 3000, FROM_HOST = 60 };
  uint64_t *signal = ompx_target_alloc(8, DEVICE);
  const int from_kernel = is_one_node() ? FROM_KERNEL : FROM_HOST;
#pragma omp target nowait is_device_ptr(signal)
  for (int i = 0; i < from_kernel; i++) ompx_put_signal(0, signal, signal, 0, signal, 1);
  for (int i = 0; i < FROM_HOST; i++) CHECK(ompx_put_signal(0, NULL, NULL, 0, signal, 1 << 20), 0);
#pragma omp taskwait
  barrier();
  if (RANK == 0) CHECK(ompx_signal_fetch(signal), RANKS * (from_kernel + (FROM_HOST << 20)));
}

CASE(a_kernel_waits_for_a_host_and_a_host_for_a_kernel) {
  int *inbox = ompx_target_alloc(sizeof(int), DEVICE), *reply = ompx_alloc(sizeof(int));
  uint64_t *on_device = ompx_target_alloc(8, DEVICE), *on_host = ompx_alloc(8);
  const uintptr_t reply_at = (uintptr_t)reply, signal_at = (uintptr_t)on_host;
#pragma omp target nowait is_device_ptr(inbox, on_device)
  {
    ompx_signal_wait(on_device, 1);
    int doubled = 2 * *inbox;
    ompx_put_signal(PREVIOUS, (void *)reply_at, &doubled, sizeof(int), (uint64_t *)signal_at, 1);
    ompx_fence();
  }
  const int value = 21 + RANK;
  CHECK(ompx_put_signal(NEXT, inbox, &value, sizeof value, on_device, 1), 0);
  CHECK(ompx_signal_wait(on_host, 1), 0);
  CHECK(*reply, 2 * value);
#pragma omp taskwait
}

CASE(pointers) {
  int *cell = ompx_target_alloc(2 * sizeof(int), DEVICE), reached = 0;
#pragma omp target is_device_ptr(cell) map(from : reached)
  {
    int *there = ompx_ptr(cell + 1, NEXT);
    if ((reached = there != NULL)) *there = 5 + RANK;
    ompx_barrier(OMPX_WORLD);
  }
  const int is_next_near = is_near(NEXT), is_previous_near = is_near(PREVIOUS);
  if (strcmp(case_argument, "apart") == 0) {
    CHECK(reached, 0);
    return;
  }
  CHECK(reached, is_next_near);
  CHECK(peek(cell + 1), is_previous_near ? 5 + PREVIOUS : 0);
}

/* The new buffer has the old one's address here, and another at the peer. */
CASE(a_window_ends_with_its_buffer) {
  int *last = NULL;
  for (int round = 0; round < 3; round++) {
    void *shift = omp_target_alloc(RANK % 2 ? 1 + 4096 * round : 1, DEVICE);
    int *inbox = ompx_target_alloc(sizeof(int), DEVICE);
    for (int again = 0; again < 2; again++) {
#pragma omp target is_device_ptr(inbox)
      {
        int value = 10 * round + again;
        ompx_put(NEXT, inbox, &value, sizeof value);
        ompx_barrier(OMPX_WORLD);
      }
      CHECK(peek(inbox), 10 * round + again);
      barrier();
    }
    if (RANK == 0 && last) CHECK(inbox == last, 1);
    last = inbox;
    ompx_free(inbox);
    omp_target_free(shift, DEVICE);
  }
}

CASE(atomics) {
  int64_t *counter = ompx_target_alloc(8, DEVICE);
  int32_t *least = ompx_target_alloc(4, DEVICE);
  int64_t total;
#pragma omp target is_device_ptr(counter, least) map(from : total)
  {
    ompx_atomic_fetch_add_i64(0, counter, -3);
    ompx_atomic_fetch_min_i32(0, least, -1 - RANK);
    ompx_barrier(OMPX_WORLD);
    total = ompx_atomic_load_i64(0, counter) + ompx_atomic_compare_swap_i32(0, least, 1, 2);
  }
  CHECK(total, -4 * RANKS);
}

CASE(collectives) {
  static int data[N], all[8];
  double sum;
  fill(data, N, RANK);
#pragma omp target map(tofrom : data, all) map(from : sum)
  {
    double mine = RANK + 0.5;
    int own = 3 * RANK;
    ompx_allreduce(&mine, &mine, 1, OMPX_DOUBLE, OMPX_SUM, OMPX_WORLD);
    sum = mine;
    ompx_bcast(data, sizeof data, RANKS - 1, OMPX_WORLD);
    ompx_allgather(&own, all, sizeof own, OMPX_WORLD);
  }
  CHECK(2 * sum, RANKS * RANKS);
  CHECK(mismatches(data, N, RANKS - 1), 0);
  for (int rank = 0; rank < RANKS; rank++) CHECK(all[rank], 3 * rank);
}

/* Members may call from a kernel or from the host. */
CASE(directives) {
  static int data[N];
  int *p = data, highest = 0;
  fill(data, N, RANK);
#pragma omp target data map(tofrom : p[0 : N])
  if (RANK % 2) {
#pragma ompx target device_bcast(p[1 : N - 1]) root(RANKS - 1)
    CHECK(ompx_allreduce(&(int){RANK}, &highest, 1, OMPX_INT32, OMPX_MAX, OMPX_WORLD), 0);
    barrier();
  } else {
#pragma omp target map(from : highest)
    {
      int own = RANK;
#pragma ompx target device_bcast(p[1 : N - 1]) root(RANKS - 1)
#pragma ompx target device_allreduce(max : own)
#pragma ompx target device_barrier
      highest = own;
    }
  }
  CHECK(highest, RANKS - 1);
  CHECK(data[0], RANK);
  CHECK(mismatches(data + 1, N - 1, RANKS), 0);
}

/* The second round has a window, which must check the same. */
CASE(error_codes) {
  ompx_set_error_mode(OMPX_ERRORS_RETURN);
  int *inbox = ompx_target_alloc(4 * sizeof(int), DEVICE), codes[7];
  for (int round = 0; round < 2; round++) {
#pragma omp target is_device_ptr(inbox) map(from : codes)
    {
      int five[5] = {0};
      codes[0] = ompx_put(NEXT, inbox, five, sizeof five);
      codes[1] = ompx_get(five, RANKS, inbox, 4);
      codes[2] = ompx_put(NEXT, five, inbox, 4);
      codes[3] = ompx_put_signal(NEXT, inbox, five, 4, (uint64_t *)(inbox + 1), 1);
      codes[4] = ompx_bcast(inbox, RANK ? 4 : 400, 0, OMPX_WORLD) != 0;
      codes[5] = ompx_group_size((ompx_group_t *)8);
      codes[6] = ompx_put(NEXT, inbox, five, 4) | ompx_fence();
    }
    const int expected[] = {
        OMPX_ERR_RANGE, OMPX_ERR_ARGUMENT, OMPX_ERR_NO_MATCH, OMPX_ERR_ARGUMENT, 1, -1, 0};
    for (int i = 0; i < 7; i++) CHECK(codes[i], expected[i]);
  }
}
