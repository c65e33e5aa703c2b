/* Puts, gets and collectives as OpenMP tasks. */
#include "draw.h"

/* A case that runs outside any parallel region, and then in teams of one and of three threads. */
#define TASK_CASE(id)                                                                              \
  static void id(uint64_t *flag);                                                                  \
  CASE(id) { in_every_team(id); }                                                                  \
  static void id(uint64_t *flag)

static void in_every_team(void (*body)(uint64_t *flag)) {
  uint64_t *flags = ompx_alloc(3 * sizeof *flags);
  body(flags);
  for (int i = 1; i < 3; i++) {
    barrier();
#pragma omp parallel num_threads(i == 1 ? 1 : 3)
#pragma omp single
    body(flags + i);
  }
  OK(ompx_free(flags));
}

enum { N = 3000, PAUSE = 2000 };

/* The pauses let a task that ignored its dependences run ahead. */
TASK_CASE(collectives_between_host_tasks) {
  (void)flag;
  int mine[N] = {0}, largest[N] = {0};
  omp_depend_t deps[2];
#pragma omp depobj(deps[0]) depend(in : mine)
#pragma omp depobj(deps[1]) depend(out : largest)
  for (int step = 1; step <= 4; step++) {
#pragma omp task depend(out : mine) shared(mine)
    {
      usleep(PAUSE);
      fill(mine, N, 100 * step + RANK);
    }
    OK(ompx_allreduce_async(mine, largest, N, OMPX_INT32, OMPX_MAX, OMPX_WORLD, 2, deps));
#pragma omp task depend(in : largest) shared(largest)
    {
      CHECK(mismatches(largest, N, 100 * step + LAST), 0);
      usleep(PAUSE);
      CHECK(mismatches(largest, N, 100 * step + LAST), 0);
    }
  }
#pragma omp depobj(deps[0]) destroy
#pragma omp depobj(deps[1]) destroy
#pragma omp taskwait
  CHECK(mismatches(largest, N, 400 + LAST), 0);
}

TASK_CASE(collectives_between_target_regions) {
  (void)flag;
  int values[N], rank = RANK, expected = 0;
  fill(values, N, 0);
  omp_depend_t changes;
#pragma omp depobj(changes) depend(inout : values)
#pragma omp target data map(tofrom : values)
  {
    int *copy = omp_get_mapped_ptr(values, omp_get_default_device());
    for (int step = 0; step < 6; step++) {
#pragma omp target nowait depend(inout : values)
      for (int i = 0; i < N; i++) values[i] += rank + 1;
      int root = step % RANKS;
      if (step % 2) OK(ompx_bcast_async(copy, sizeof values, root, OMPX_WORLD, 1, &changes));
      else OK(ompx_allreduce_async(copy, copy, N, OMPX_INT32, OMPX_MAX, OMPX_WORLD, 1, &changes));
      expected += step % 2 ? root + 1 : RANKS;
    }
#pragma omp taskwait
  }
#pragma omp depobj(changes) destroy
  CHECK(mismatches(values, N, expected), 0);
}

/* Each step passes the device's array round the ring: by a put, and then by a get. */
TASK_CASE(transfers_between_target_regions) {
  (void)flag;
  enum { STEPS = 4 };
  int out[N], in[N];
  fill(out, N, 1000 * RANK);
  omp_depend_t turn;
#pragma omp depobj(turn) depend(inout : out)
#pragma omp target data map(tofrom : out) map(alloc : in)
  {
    barrier();
    for (int step = 0; step < STEPS; step++) {
      if (step % 2) OK(ompx_get_async(in, PREVIOUS, out, sizeof in, 1, &turn));
      else OK(ompx_put_async(NEXT, in, out, sizeof out, 1, &turn));
      OK(ompx_barrier_async(OMPX_WORLD, 1, &turn));
#pragma omp target nowait depend(inout : out)
      for (int i = 0; i < N; i++) out[i] = in[i] + 1;
      OK(ompx_barrier_async(OMPX_WORLD, 1, &turn));
    }
#pragma omp taskwait
  }
#pragma omp depobj(turn) destroy
  CHECK(mismatches(out, N, 1000 * ((RANK + STEPS * LAST) % RANKS) + STEPS), 0);
}

/* No fence comes between the put and the flag that announces it. */
TASK_CASE(a_finished_transfer_is_complete_remotely) {
  enum { COUNT = 1 << 18 };
  int *inbox = ompx_alloc(COUNT * sizeof *inbox), *mine = calloc(COUNT, sizeof *mine);
  omp_depend_t uses;
#pragma omp depobj(uses) depend(inout : *mine)
#pragma omp task depend(out : *mine)
  {
    usleep(PAUSE);
    fill(mine, COUNT, RANK);
  }
  OK(ompx_put_async(NEXT, inbox, mine, COUNT * sizeof *mine, 1, &uses));
#pragma omp task depend(inout : *mine)
  {
    raise_flag(NEXT, flag);
    memset(mine, 0, COUNT * sizeof *mine);
  }
  OK(ompx_get_async(mine, NEXT, inbox, COUNT * sizeof *mine, 1, &uses));
#pragma omp taskwait
#pragma omp depobj(uses) destroy
  CHECK(mismatches(mine, COUNT, RANK), 0);
  await_flag(flag, 1);
  CHECK(mismatches(inbox, COUNT, PREVIOUS), 0);
  OK(ompx_free(inbox));
  free(mine);
}

/* The last rank joins only once the others have finished work that they began after their 100
 * collectives. Those outnumber the team's threads and libomp's hidden helpers. */
TASK_CASE(waiting_tasks_hold_no_thread) {
  enum { TASKS = 100, GROUPS = 10 };
  ompx_group_t *groups[GROUPS];
  int sums[TASKS], work = 0, followers = 0;
  for (int g = 0; g < GROUPS; g++) groups[g] = reversed_world();
  if (RANK == LAST) await_flag(flag, LAST);
  for (int i = 0; i < TASKS; i++) {
    int *sum = &sums[i];
    omp_depend_t result;
    *sum = i;
#pragma omp depobj(result) depend(inout : *sum)
    OK(ompx_allreduce_async(sum, sum, 1, OMPX_INT32, OMPX_SUM, groups[i % GROUPS], 1, &result));
#pragma omp depobj(result) destroy
#pragma omp task depend(in : *sum) shared(followers)
    {
      CHECK(*sum, i * RANKS);
      __atomic_fetch_add(&followers, 1, __ATOMIC_RELAXED);
    }
  }
  for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : work) shared(work)
    work++;
#pragma omp target nowait depend(inout : work) map(tofrom : work)
    work++;
  }
#pragma omp taskwait depend(in : work)
  CHECK(work, 20);
  if (RANK != LAST) {
    CHECK(__atomic_load_n(&followers, __ATOMIC_RELAXED), 0);
    raise_flag(LAST, flag);
  }
#pragma omp taskwait
  CHECK(followers, TASKS);
  for (int g = 0; g < GROUPS; g++) OK(ompx_group_destroy(groups[g]));
}

/* On rank 0 the first call becomes ready last: it follows a barrier that the others join only
 * after all three calls are made. Were two swapped, the sums would mix. */
TASK_CASE(collectives_run_in_the_order_of_their_calls) {
  ompx_group_t *gate = reversed_world();
  int sums[3] = {1, 100, 10000};
  if (RANK == 0) {
    omp_depend_t opened;
    ompx_request_t request;
#pragma omp depobj(opened) depend(inout : gate)
    OK(ompx_barrier_async(gate, 1, &opened));
    OK(ompx_allreduce_async(sums, sums, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 1, &opened));
    OK(ompx_allreduce_async(sums + 1, sums + 1, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 0, NULL));
    OK(ompx_allreduce_nb(sums + 2, sums + 2, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, &request));
    usleep(PAUSE);
    for (int rank = 1; rank < RANKS; rank++) raise_flag(rank, flag);
#pragma omp taskwait
#pragma omp depobj(opened) destroy
    OK(ompx_wait(&request));
  } else {
    await_flag(flag, 1);
    OK(ompx_barrier(gate));
    for (int *sum = sums; sum < sums + 3; sum++)
      OK(ompx_allreduce(sum, sum, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD));
  }
  CHECK(sums[0], RANKS);
  CHECK(sums[1], 100 * RANKS);
  CHECK(sums[2], 10000 * RANKS);
  OK(ompx_group_destroy(gate));
}

TASK_CASE(a_taskgroup_waits_for_them) {
  (void)flag;
  Trial trials[8];
  ompx_group_t *devices = first_devices(2);
  snprintf(trial_label, sizeof trial_label, "taskgroup");
  if (RANK == LAST) usleep(PAUSE);
#pragma omp taskgroup
  for (int i = 0; i < LENGTH(trials); i++) {
    trials[i] = draw_trial(i % 2 ? devices : OMPX_WORLD, i, 256 * KIB);
    start(&trials[i], ASYNC);
  }
  for (int i = 0; i < LENGTH(trials); i++) verify(&trials[i]);
  OK(ompx_group_destroy(devices));
}

CASE(the_end_of_a_parallel_region_waits_for_them) {
  for (int threads = 1; threads <= 3; threads += 2) {
    int sum = 1;
    if (RANK == LAST) usleep(5 * PAUSE);
#pragma omp parallel num_threads(threads)
#pragma omp masked
    OK(ompx_allreduce_async(&sum, &sum, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 0, NULL));
    CHECK(sum, RANKS);
  }
}

TASK_CASE(a_task_makes_one_of_its_own) {
  (void)flag;
  int sum = 1;
#pragma omp task shared(sum)
  {
    OK(ompx_allreduce_async(&sum, &sum, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 0, NULL));
#pragma omp taskwait
    sum++;
  }
#pragma omp taskwait
  CHECK(sum, RANKS + 1);
}

/* In a team of one, nobody else can run the tasks that the collectives depend on. */
TASK_CASE(a_later_call_on_the_group_runs_the_tasks_it_waits_for) {
  (void)flag;
  int value = 0, expected = 0;
  omp_depend_t changes;
#pragma omp depobj(changes) depend(inout : value)
  for (int step = 0; step < 4; step++) {
#pragma omp task depend(inout : value) shared(value)
    value++;
    OK(ompx_allreduce_async(&value, &value, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, 1, &changes));
    expected = (expected + 1) * RANKS;
    ompx_request_t request = NULL;
    if (step == 1) barrier();
    if (step == 3) OK(ompx_barrier_nb(OMPX_WORLD, &request));
    OK(ompx_wait(&request));
  }
  CHECK(value, expected);
#pragma omp depobj(changes) destroy
#pragma omp taskwait
}
