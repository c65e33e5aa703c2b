/* The calls of the original DiOMP, used as its programs use them. Built as C and as C++, with
 * -DDIOMP_COMPAT. A case starts the calls itself, so each needs a launch of its own. */
#include "../ranks.h"

enum { N = 40, MIB = 1 << 20 };

#define DEVICES omp_get_num_devices()
#define ALLOCATE(type, count) ((type *)llvm_omp_distributed_alloc((count) * sizeof(type)))

/* In other.c, which shows that the files of a program share one segment and one lock. */
long *allocate_elsewhere(void);
void unlock_elsewhere(int rank);

static void host_transfers(void) {
  char *odd = ALLOCATE(char, 3);
  int *inbox = ALLOCATE(int, N), *outbox = ALLOCATE(int, N), got[N];
  CHECK(odd == omp_get_space(RANK), 1);
  CHECK((char *)inbox - odd, 16);
  fill(outbox, N, 100 * RANK);
  diomp_barrier();
  ompx_put(NEXT, inbox, outbox, sizeof got);
  diomp_waitRMA(omp_ev_put);
  size_t offset = (size_t)((char *)outbox - (char *)omp_get_space(RANK));
  ompx_get(got, NEXT, (char *)omp_get_space(NEXT) + offset, sizeof got);
  diomp_waitALLRMA();
  CHECK(mismatches(got, N, 100 * NEXT), 0);
  diomp_barrier(NULL);
  CHECK(mismatches(inbox, N, 100 * PREVIOUS), 0);
}

static void locks(void) {
  long *counter = allocate_elsewhere();
  CHECK((char *)ALLOCATE(long, 1) - (char *)counter, 16);
  for (int turn = 0; turn < 20; turn++) {
    long value;
    int owner = turn % RANKS;
    diomp_lock(owner);
    ompx_get(&value, owner, counter, sizeof value);
    diomp_waitALLRMA();
    value++;
    ompx_put(owner, counter, &value, sizeof value);
    unlock_elsewhere(owner);
  }
  ompx_barrier();
  long total;
  omp_allreduce(counter, &total, 1, omp_int64, omp_op_add);
  CHECK(total, 20 * RANKS);

  diomp_lock(RANK); /* all at once, so they are different locks */
  ompx_barrier(NULL);
  diomp_unlock(RANK);
}

static void host_collectives(void) {
  int data[N] = {0};
  fill(data, N, RANK == 1 ? 7 : -100);
  omp_bcast(data, (N - 1) * sizeof *data, 1);
  CHECK(mismatches(data, N, 7), RANK != 1);

  const omp_op_t ops[] = {omp_op_add,     omp_op_mul,    omp_op_min,    omp_op_max,
                          omp_op_bit_and, omp_op_bit_or, omp_op_bit_xor};
  const int32_t values[] = {7, 13, 5}, results[] = {25, 455, 5, 13, 5, 15, 15};
  for (int i = 0; i < 7; i++) {
    int32_t result;
    omp_allreduce(&values[RANK], &result, 1, omp_int32, ops[i]);
    CHECK(result, results[i]);
  }
#define LARGEST(type, name, first, expected)                                                       \
  {                                                                                                \
    type mine[2] = {(type)(RANK ? RANK : first), 1}, all[2] = {0, 0};                              \
    omp_reduce(mine, all, 2, name, omp_op_max, 2);                                                 \
    CHECK(all[0] == (type)(RANK == 2 ? expected : 0) && all[1] == (type)(RANK == 2), 1);           \
  }
  LARGEST(int32_t, omp_int32, -1, 2)
  LARGEST(uint32_t, omp_uint32, -1, -1)
  LARGEST(int64_t, omp_int64, -1, 2)
  LARGEST(uint64_t, omp_uint64, -1, -1)
  LARGEST(float, omp_float, 2.5, 2.5)
  LARGEST(double, omp_double, 2.5, 2.5)
}

static ompx_group_t *last_and_first(void) {
  int ranks[] = {2, 0};
  ompx_group_t *g;
  CHECK(ompx_group_create(&g, ranks, 2), 0);
  CHECK(ompx_group_rank(g), RANK == 1 ? -1 : RANK == 0);
  CHECK(ompx_group_size(g), RANK == 1 ? -1 : 2);
  return g;
}

static void groups(void) {
  ompx_group_t *g = last_and_first();
  if (ompx_group_rank(g) >= 0) {
    int value = RANK + 1, sum = 0;
    omp_allreduce(&value, &sum, 1, omp_int32, omp_op_add, g);
    CHECK(sum, 4);
    omp_reduce(&value, &sum, 1, omp_int32, omp_op_mul, 1, g);
    CHECK(sum, RANK == 0 ? 3 : 4);
    omp_bcast(&value, sizeof value, 0, g);
    CHECK(value, 3);
    diomp_barrier(g);
  }
  CHECK(ompx_group_destroy(g), 0);
}

CASE(host) {
  __init_diomp();
  host_transfers();
  locks();
  host_collectives();
  groups();

  /* Past the default segment. */
  int *large = ALLOCATE(int, 5 * MIB), rank = RANK;
  ompx_put(NEXT, large + 5 * MIB - 1, &rank, sizeof rank);
  diomp_barrier();
  CHECK(large[5 * MIB - 1], PREVIOUS);
}

/* The argument is what to pass to omp_set_distributed_size, in KiB, times the rank plus one. */
CASE(sized) {
  omp_set_distributed_size((size_t)atoi(case_argument) * 1024 * (size_t)(RANK + 1));
  __init_diomp();
  size_t size = omp_get_length_space(RANK);
  if (RANK == 0) {
    printf("%zu %zu\n", size, (size_t)omp_get_length_space(1));
    /* Alone, which a collective allocation would not allow. */
    CHECK(ALLOCATE(char, size - 16) != NULL, 1);
    CHECK(ALLOCATE(char, 17) == NULL, 1);
    CHECK(ALLOCATE(char, 16) != NULL, 1);
  }
}

static void fill_copy(int *a, int device, int first) {
#pragma omp target map(present, alloc : a[0 : N]) device(device)
  for (int i = 0; i < N; i++) a[i] = first + i;
}

/* The first element of a device's copy that holds consecutive multiples of `step`, or -1. */
static int first_of(int *a, int device, int step) {
  int first = -1;
#pragma omp target map(present, alloc : a[0 : N]) map(from : first) device(device)
  {
    first = a[0];
    for (int i = 0; i < N; i++)
      if (a[i] != a[0] + i * step) first = -1;
  }
  return first;
}

#define AVERAGE(type, name, mine, expected)                                                        \
  {                                                                                                \
    type x[2] = {(type)(mine), (type)(mine)}, *p = x;                                              \
    _Pragma("omp target data map(p[0:2]) use_device_ptr(p)")                                       \
        ompx_dallreduce(p, p, 2, name, ompx_d_avg, 0);                                             \
    CHECK(x[0] == (type)(expected) && x[1] == x[0], 1);                                            \
  }

static void collectives_on_one_device(int *a, int *b, int device) {
  fill_copy(a, device, 100 * RANK);
#pragma omp target data use_device_ptr(a, b) device(device)
  ompx_dallreduce(a, b, N, ompx_d_int, ompx_d_sum, 0);
  CHECK(first_of(b, device, 3), 300);
  ompx_dreduce(a, b, N, ompx_d_int32, ompx_d_max, 1, 0);
  CHECK(first_of(b, device, RANK == 1 ? 1 : 3), RANK == 1 ? 200 : 300);
  ompx_dreduce(a, RANK == 2 ? b : NULL, N, ompx_d_int32, ompx_d_avg, 2, 0);
  if (RANK == 2) CHECK(first_of(b, device, 1), 100);
  ompx_dbcast(a, N, ompx_d_uint32, 1, 0);
  CHECK(first_of(a, device, 1), 100);
}

CASE(one_device) {
  __init_diomp_target(2);
  int device = RANK % DEVICES, a[N] = {0}, b[N] = {0};
  omp_set_default_device(device);
#pragma omp target data map(alloc : a, b)
  {
    fill_copy(a, device, 100 * RANK);
#pragma omp target
    ompx_barrier(NULL);
    ompx_dget(b, NEXT, a, sizeof a, 0, 0);
    ompx_fence();
    CHECK(first_of(b, device, 1), 100 * NEXT);
    int *raw = (int *)omp_target_alloc(sizeof a, device);
    diomp_barrier();
    ompx_dput(raw, NEXT, a, sizeof a, 0, 0);
    diomp_barrier();
    ompx_dget(b, RANK, raw, sizeof a, 0, 0);
    diomp_waitALLRMA();
    CHECK(first_of(b, device, 1), 100 * PREVIOUS);
    collectives_on_one_device(a, b, device);
  }
  CHECK(a[1] + b[1], 0);

  AVERAGE(int8_t, ompx_d_int8, -5 * RANK * RANK, -8)
  AVERAGE(uint8_t, ompx_d_uint8, 80 + RANK, 81)
  AVERAGE(int64_t, ompx_d_int64, -(1LL << 40) * RANK, -(1LL << 40))
  AVERAGE(uint64_t, ompx_d_uint64, (1ULL << 62) + RANK, (1ULL << 62) + 1)
  AVERAGE(float, ompx_d_float, RANK + 0.5, 1.5)
  AVERAGE(double, ompx_d_double, RANK + 0.25, 1.25)
  /* The bits of 49152, three of which overflow a half, and of 3. */
  AVERAGE(uint16_t, ompx_d_half, 0x7a00, 0x7a00)
  AVERAGE(uint16_t, ompx_d_bfloat16, 0x4040, 0x4040)
}

CASE(all_devices) {
  __init_diomp_target();
  int storage[2][N], *a = storage[0], *b = storage[1], devices = DEVICES, members = 3 * devices;
  CHECK(devices >= 3, 1);
  for (int d = 0; d < devices; d++) {
#pragma omp target enter data map(alloc : a[0 : N], b[0 : N]) device(d)
    fill_copy(a, d, 100 * (RANK * devices + d));
  }
  diomp_barrier();
  ompx_dget(b, NEXT, a, N * sizeof *a, 1, 2);
  ompx_dput(b, NEXT, a, N * sizeof *a, 2, 1);
  diomp_barrier();
  CHECK(first_of(b, 1, 1), 100 * (NEXT * devices + 2));
  CHECK(first_of(b, 2, 1), 100 * (PREVIOUS * devices + 1));

#pragma omp target data use_device_ptr(a, b)
  ompx_dallreduce(a, b, N, ompx_d_int32, ompx_d_sum, 0);
  for (int d = 0; d < devices; d++) CHECK(first_of(b, d, members), 50 * members * (members - 1));
  ompx_dreduce(a, b, N, ompx_d_int32, ompx_d_avg, 1, 2);
  CHECK(first_of(b, 2, 1), RANK == 1 ? 50 * (members - 1) : -1);
  CHECK(first_of(b, 1, 1), -1);

  ompx_group_t *g = last_and_first();
  if (g) ompx_dallreduce(a, b, N, ompx_d_int32, ompx_d_min, 0, g);
  if (g) ompx_dbcast(a, N, ompx_d_int32, 0, 1, g);
  for (int d = 0; g && d < devices; d++) {
    CHECK(first_of(b, d, 1), 0);
    CHECK(first_of(a, d, 1), 100 * (2 * devices + 1));
  }
  CHECK(ompx_group_destroy(g), 0);

  int c[N], e[N];
#pragma omp target data map(alloc : c, e) device(1)
  collectives_on_one_device(c, e, 1);
}

CASE(not_started) { ALLOCATE(int, 1); }

CASE(some_devices) {
  __init_diomp_target(1);
  int a[N];
#pragma omp target data map(alloc : a) device(0)
#pragma omp target data map(alloc : a) device(1)
  ompx_dbcast(a, N, ompx_d_int, 0, 0);
}

CASE(unequal_allocations) {
  __init_diomp();
  ALLOCATE(char, RANK == 0 ? 20 * MIB : 8);
  ALLOCATE(char, RANK == 0 ? 8 : 20 * MIB);
}

CASE(not_a_reduction) {
  __init_diomp();
  int x = 1;
  omp_allreduce(&x, &x, 1, omp_int32, omp_op_fetch_add);
}
