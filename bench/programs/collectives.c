/* The time of one collective on two ranks. Reductions are sums of doubles.
 * Usage: collectives MEMORY NAME BYTES [NAME BYTES]...   MEMORY is "mapped" or "malloc".
 * With BESIDE_DIOMP, an MPI program also times diomp, batch by batch in turn.
 * Device memory is read and written directly here, so this is for the CPU device only. */
#include "bench.h"
#include "link.h"

#include <omp.h>
#include <stdint.h>
#include <string.h>

typedef enum {
  BARRIER,
  ALLREDUCE,
  REDUCE_SCATTER,
  ALLGATHER,
  ALLTOALL,
  BCAST, /* from here on they have a root, which is rank 0 */
  REDUCE,
  GATHER,
  SCATTER,
  COLLECTIVES
} Collective;
static const char *const NAMES[] = {
    "barrier", "allreduce", "reduce_scatter", "allgather", "alltoall",
    "bcast",   "reduce",    "gather",         "scatter",
};

typedef struct {
  Collective collective;
  size_t count; /* of doubles in one block */
  double *src, *dst;
} Call;

typedef struct {
  int (*join_job)(void); /* returns the number of ranks */
  void (*leave_job)(void);
  int (*my_rank)(void);
  void (*synchronize)(void);
  double (*largest)(double);
  int (*make_call)(Call);
} Side;

#if !defined(WITH_MPI) || defined(BESIDE_DIOMP)
#include "collectives_diomp.h"
#endif
#ifdef WITH_MPI
#include "collectives_mpi.h"
static const Side *const SIDE = &MPI_SIDE;
#else
static const Side *const SIDE = &DIOMP_SIDE;
#endif

static int my_rank(void) { return SIDE->my_rank(); }

enum { RANKS = 2, PAGE = 4096 };
static const double BATCH_SECONDS = 0.01;

/* The slower rank's time. A root may return while its data are still on their way, so a barrier
 * follows each call that has one. */
static double time_batch(const Side *side, Call call, long count) {
  side->synchronize();
  double start = seconds_now();
  for (long i = 0; i < count; i++) {
    side->make_call(call);
    if (call.collective >= BCAST)
      side->synchronize();
  }
  return side->largest((seconds_now() - start) / (double)count);
}

static void print_as(const char *prefix, Call call, double value) {
  char name[64];
  snprintf(name, sizeof name, "%s%s", prefix, NAMES[call.collective]);
  if (my_rank() == 0)
    print_sample(name, call.count * sizeof(double), value);
}

static void measure(Call call) {
  size_t bytes = call.count * sizeof(double);
  long count = 2;
  while (time_batch(SIDE, call, count) * (double)count < BATCH_SECONDS)
    count *= 2;
  for (int sample = 0; sample < SAMPLES; sample++) {
    size_t before = link_bytes();
    double seconds = time_batch(SIDE, call, count);
    require_traffic(before, (bytes ? bytes : 1) * count);
    print_as("", call, seconds);
#ifdef BESIDE_DIOMP
    double ours = time_batch(&DIOMP_SIDE, call, count);
    print_as("diomp-", call, ours);
    print_as("ratio-", call, seconds / ours);
#endif
  }
}

static double input(int rank, size_t i) { return (double)(RANKS * i + rank + 1); }

/* Element `i` of block `block` of this rank's dst, which starts as zeros. */
static double expected(Call call, int block, size_t i) {
  size_t mine = my_rank() * call.count + i;
  int is_first = block == 0, is_root = my_rank() == 0;
  switch (call.collective) {
  case ALLREDUCE: return is_first * (input(0, i) + input(1, i));
  case REDUCE_SCATTER: return is_first * (input(0, mine) + input(1, mine));
  case ALLGATHER: return input(block, i);
  case ALLTOALL: return input(block, mine);
  case BCAST: return is_first * input(0, i);
  case REDUCE: return is_root * is_first * (input(0, i) + input(1, i));
  case GATHER: return is_root * input(block, i);
  default: return is_first * input(0, mine);
  }
}

static void reset(Call call) {
  for (size_t i = 0; i < RANKS * call.count; i++) {
    call.src[i] = input(my_rank(), i);
    call.dst[i] = call.collective == BCAST && my_rank() == 0 && i < call.count ? call.src[i] : 0;
  }
}

static void check(Call call) {
  for (int block = 0; block < RANKS; block++)
    for (size_t i = 0; i < call.count; i++)
      require(call.dst[block * call.count + i] == expected(call, block, i), "a result is wrong");
}

static void run(Call call, int on_device) {
  size_t room = (RANKS * call.count * sizeof(double) / PAGE + 1) * PAGE, size = 2 * room + 2 * PAGE;
  char *host = allocate(size);
#pragma omp target data map(alloc : host[0 : size]) if (on_device)
  {
    char *memory = on_device ? omp_get_mapped_ptr(host, omp_get_default_device()) : host;
    require(memory && (memory != host) == on_device, "the buffer is not on a device");
    /* Half a page apart, for the reason given in transfer.c. */
    memory += PAGE - (uintptr_t)memory % PAGE;
    call.src = (double *)memory;
    call.dst = (double *)(memory + room + PAGE / 2);

    reset(call);
    SIDE->make_call(call);
    check(call);
#ifdef BESIDE_DIOMP
    reset(call);
    DIOMP_SIDE.make_call(call);
    check(call);
#endif
    reset(call);
    measure(call);
    check(call);
  }
  free(host);
}

int main(int argc, char **argv) {
  require(argc > 2 && argc % 2 == 0, "usage: collectives MEMORY NAME BYTES [NAME BYTES]...");
  int on_device = !strcmp(argv[1], "mapped");
  require(on_device || !strcmp(argv[1], "malloc"), "MEMORY is 'mapped' or 'malloc'");
  require(SIDE->join_job() == RANKS, "needs 2 ranks");
  for (int i = 2; i < argc; i += 2) {
    Call call = {.count = strtoull(argv[i + 1], NULL, 10) / sizeof(double)};
    while (call.collective < COLLECTIVES && strcmp(argv[i], NAMES[call.collective]))
      call.collective++;
    require(call.collective < COLLECTIVES, "no collective has that name");
    run(call, on_device);
  }
  SIDE->leave_job();
}
