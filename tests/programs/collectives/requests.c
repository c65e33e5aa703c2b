/* Collectives that overlap: outstanding requests, several groups and several threads. */
#include "draw.h"

enum { GROUPS = 4 };

static void create_groups(ompx_group_t *groups[GROUPS]) {
  groups[0] = reversed_world();
  groups[1] = first_devices(2);
  OK(ompx_group_split(&groups[2], OMPX_WORLD, RANK % 2, 0));
  groups[3] = OMPX_WORLD;
}

static void destroy_groups(ompx_group_t *groups[GROUPS]) {
  for (int g = 0; g < GROUPS; g++)
    if (groups[g] != OMPX_WORLD) OK(ompx_group_destroy(groups[g]));
}

static Trial plain_trial(Collective collective, size_t bytes, Kind kind, ompx_group_t *group) {
  Choices choices = {kind, kind, 64, 64, 0, 0};
  return prepare((Call){collective, bytes, OMPX_UINT8, OMPX_SUM, 0}, group, bytes, &choices);
}

CASE(a_null_request_is_complete) {
  ompx_request_t requests[2] = {NULL, NULL};
  int done = 0;
  OK(ompx_wait(requests));
  OK(ompx_wait_all(requests, 2));
  OK(ompx_wait_all(NULL, 0));
  OK(ompx_test(requests, &done));
  CHECK(done, 1);
}

static void poll_until_done(ompx_request_t *request) {
  for (int done = 0; !done; usleep(50)) OK(ompx_test(request, &done));
}

/* Each rank interleaves the groups in an order of its own, and waits in another. */
CASE(many_requests_in_any_order) {
  enum { EACH = 30, TOTAL = GROUPS * EACH };
  static Trial trials[TOTAL];
  ompx_group_t *groups[GROUPS];
  int order[TOTAL], started[GROUPS] = {0};
  Random own = stream(1, RANK);
  snprintf(trial_label, sizeof trial_label, "many requests");
  create_groups(groups);
  permutation(&own, order, TOTAL);
  for (int i = 0; i < TOTAL; i++) {
    int g = order[i] % GROUPS;
    trials[i] = draw_trial(groups[g], g * EACH + started[g]++, 256 * KIB);
    start(&trials[i], NB);
  }

  ompx_request_t rest[TOTAL] = {NULL};
  permutation(&own, order, TOTAL);
  for (int i = 0; i < TOTAL; i++) {
    Trial *trial = &trials[order[i]];
    if (i % 3 == 0) {
      rest[order[i]] = trial->request;
      continue;
    }
    if (i % 3 == 1) poll_until_done(&trial->request);
    finish(trial);
    verify(trial);
  }
  OK(ompx_wait_all(rest, TOTAL));
  for (int i = 0; i < TOTAL; i++) CHECK(rest[i] == NULL, 1);
  for (int i = 0; i < TOTAL; i += 3) verify(&trials[order[i]]);
  destroy_groups(groups);
}

CASE(a_thousand_requests_ahead_of_a_late_member) {
  enum { COUNT = 1000 };
  uint64_t *started = ompx_alloc(sizeof *started);
  ompx_request_t requests[COUNT];
  int sums[COUNT];
  if (RANK == 0) await_flag(started, LAST);
  for (int i = 0; i < COUNT; i++) {
    sums[i] = i;
    OK(ompx_allreduce_nb(&sums[i], &sums[i], 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, &requests[i]));
  }
  if (RANK > 0) raise_flag(0, started);
  OK(ompx_wait_all(requests, COUNT));
  for (int i = 0; i < COUNT; i++) CHECK(sums[i], i * RANKS);
  OK(ompx_free(started));
}

CASE(a_blocking_call_takes_its_turn_behind_requests) {
  snprintf(trial_label, sizeof trial_label, "blocking behind requests");
  for (int round = 0; round < 8; round++) {
    Trial trials[4];
    for (int i = 0; i < 4; i++) trials[i] = draw_trial(OMPX_WORLD, 4 * round + i, 256 * KIB);
    for (int i = 0; i < 4; i++) start(&trials[i], i == (RANK + round) % 4 ? BLOCKING : NB);
    for (int i = 4; i--;) finish(&trials[i]);
    for (int i = 0; i < 4; i++) verify(&trials[i]);
  }
}

CASE(a_stalled_group_holds_up_no_other) {
  ompx_group_t *group = reversed_world();
  Trial stalled = plain_trial(ALLREDUCE, MIB, MALLOC, group);
  Trial other = plain_trial(ALLTOALL, 100 * KIB, MALLOC, OMPX_WORLD);
  if (RANK != LAST) start(&stalled, NB);
  carry_out(&other, BLOCKING);
  int done = 1;
  if (RANK != LAST) {
    OK(ompx_test(&stalled.request, &done));
    CHECK(!done && stalled.request, 1);
  }
  barrier();
  if (RANK == LAST) start(&stalled, BLOCKING);
  finish(&stalled);
  verify(&stalled);
  OK(ompx_group_destroy(group));
}

/* Rank 0 makes no call between its start and the others' return, and they begin after it. */
CASE(a_request_progresses_while_its_rank_sleeps) {
  uint64_t *started = ompx_alloc(sizeof *started), *returned = ompx_alloc(sizeof *returned);
  uint64_t round = 0;
  for (Collective collective = 0; collective < COLLECTIVES; collective++)
    for (int i = 0; i < 3; i++) {
      size_t bytes = i ? 600 * KIB : 8;
      Trial trial = plain_trial(collective, bytes, i == 2 ? OMP_DEVICE : MALLOC, OMPX_WORLD);
      round++;
      if (RANK == 0) {
        start(&trial, NB);
        for (int rank = 1; rank < RANKS; rank++) raise_flag(rank, started);
        await_flag(returned, round * LAST);
      } else {
        await_flag(started, round);
        start(&trial, BLOCKING);
        raise_flag(0, returned);
      }
      finish(&trial);
      verify(&trial);
    }
  OK(ompx_free(started));
  OK(ompx_free(returned));
}

/* A different member is late each time, and each reads what all have put before the barrier. */
CASE(a_barrier_waits_for_every_member_and_its_puts) {
  int *rounds = ompx_alloc(2 * RANKS * sizeof *rounds);
  ompx_group_t *groups[] = {reversed_world(), first_devices(3), OMPX_WORLD};
  for (int round = 1; round <= 27; round++) {
    int *row = rounds + round % 2 * RANKS;
    ompx_group_t *group = groups[round % 3];
    if (RANK == round % RANKS) usleep(1000);
    for (int rank = 0; rank < RANKS; rank++) OK(ompx_put(rank, row + RANK, &round, sizeof round));
    barrier_in_form((round / 3 + (group == OMPX_WORLD ? 0 : RANK)) % FORMS, group);
    for (int rank = 0; rank < RANKS; rank++) CHECK(row[rank], round);
  }
  OK(ompx_group_destroy(groups[0]));
  OK(ompx_group_destroy(groups[1]));
  OK(ompx_free(rounds));
}

/* Were the counting restarted by one form only, each put would land in the next array. */
CASE(every_form_of_barrier_restarts_the_counting) {
  static int arrays[3][4];
  ompx_request_t request = NULL;
  OK(RANK % 2 ? ompx_barrier_nb(OMPX_WORLD, &request) : ompx_barrier(OMPX_WORLD));
  OK(ompx_wait(&request));
  for (int i = 0; i < 3; i++) {
    int *array = arrays[i];
#pragma omp target enter data map(to : array[0 : 4])
    barrier();
  }
  int mark = 42;
  OK(ompx_put(NEXT, arrays[1], &mark, sizeof mark));
  barrier();
  for (int i = 0; i < 3; i++) {
    int *array = arrays[i];
#pragma omp target exit data map(from : array[0 : 4])
    CHECK(array[0], i == 1 ? mark : 0);
  }
}

CASE(each_thread_has_a_group) {
  ompx_group_t *groups[GROUPS];
  create_groups(groups);
#pragma omp parallel num_threads(GROUPS)
  {
    CHECK(omp_get_num_threads(), GROUPS);
    int g = (omp_get_thread_num() + RANK) % GROUPS;
    snprintf(trial_label, sizeof trial_label, "the thread of group %d", g);
    ompx_group_t *copy;
    OK(ompx_group_split(&copy, groups[g], 0, 0));
    for (uint64_t seed = 100 * g; seed < 100u * g + 24; seed++) {
      Trial trial = draw_trial(seed % 4 ? groups[g] : copy, seed, 256 * KIB);
      carry_out(&trial, draw_form(seed));
    }
    OK(ompx_group_destroy(copy));
  }
  destroy_groups(groups);
}

CASE(other_threads_wait_for_the_requests) {
  Trial trials[8];
  snprintf(trial_label, sizeof trial_label, "other threads wait");
  for (int i = 0; i < LENGTH(trials); i++) {
    trials[i] = draw_trial(OMPX_WORLD, 500 + i, 256 * KIB);
    start(&trials[i], NB);
  }
#pragma omp parallel for num_threads(4) schedule(static, 1)
  for (int i = LENGTH(trials) - 1; i >= 0; i--) finish(&trials[i]);
  for (int i = 0; i < LENGTH(trials); i++) verify(&trials[i]);
}

CASE(a_collective_inside_a_target_region) {
  int values[100], code = -1;
  fill(values, 100, RANK);
#pragma omp target map(tofrom : values, code)
  code = ompx_allreduce(values, values, 100, OMPX_INT32, OMPX_MAX, OMPX_WORLD);
  OK(code);
  CHECK(mismatches(values, 100, LAST), 0);
}
