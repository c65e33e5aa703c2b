/* Each case ends the job, or stalls it. Where members disagree, the last rank is the odd one out,
 * and a call that returns prints a line. */
#include "calls.h"

#define IS_ODD_ONE (RANK == LAST)

static void returned(void) {
  printf("rank %d returned\n", RANK);
  fflush(stdout);
}

static Call sum_of(size_t count) { return (Call){ALLREDUCE, count, OMPX_FLOAT, OMPX_SUM, 0}; }
static Call bcast_of(size_t bytes, int root) { return (Call){BCAST, bytes, 0, 0, root}; }

static void make(Call call, Form form, ompx_group_t *group, void *buffer) {
  call_and_complete(call, form, buffer, buffer, group);
  returned();
}

static void disagree_in(ompx_group_t *group, Form form, Call usual, Call odd) {
  make(IS_ODD_ONE ? odd : usual, form, group, calloc(8, MIB));
}

static void disagree(Call usual, Call odd) { disagree_in(OMPX_WORLD, BLOCKING, usual, odd); }

CASE(large_counts) { disagree(sum_of(409600), sum_of(409598)); }
CASE(counts_for_different_algorithms) { disagree(sum_of(1234567), sum_of(7)); }
CASE(nothing_against_something) { disagree(sum_of(17), sum_of(0)); }
CASE(bcast_against_allreduce) { disagree(sum_of(2), bcast_of(8, 0)); }
CASE(types) { disagree(sum_of(9), (Call){ALLREDUCE, 9, OMPX_INT32, OMPX_SUM, 0}); }
CASE(operations) { disagree(sum_of(9), (Call){ALLREDUCE, 9, OMPX_FLOAT, OMPX_MAX, 0}); }

CASE(large_counts_in_global_memory) {
  make(sum_of(IS_ODD_ONE ? 409598 : 409600), BLOCKING, OMPX_WORLD, ompx_alloc(2 * MIB));
}

/* With two ranks, each only sends in the first and only receives in the second. */
CASE(both_are_the_root) { disagree(bcast_of(8, 0), bcast_of(8, 1)); }
CASE(neither_is_the_root) { disagree(bcast_of(MIB, 1), bcast_of(MIB, 0)); }

CASE(requests_in_a_group) { disagree_in(reversed_world(), NB, sum_of(11), sum_of(12)); }
CASE(tasks) { disagree_in(OMPX_WORLD, ASYNC, sum_of(11), sum_of(12)); }

CASE(in_the_error_code_mode) {
  ompx_set_error_mode(OMPX_ERRORS_RETURN);
  disagree(sum_of(11), sum_of(12));
}

CASE(several_devices) {
  char bytes[2][64];
  ompx_bcast_multi((void *[]){bytes[0], bytes[1]}, IS_ODD_ONE ? 33 : 44, 0, first_devices(2));
  returned();
}

static void sum_in(ompx_group_t *group) { make(sum_of(1), BLOCKING, group, &(float){0}); }

CASE(barrier_against_allreduce) {
  if (!IS_ODD_ONE) sum_in(OMPX_WORLD);
  ompx_barrier(OMPX_WORLD);
  returned();
}

CASE(alloc_against_allreduce) {
  if (!IS_ODD_ONE) sum_in(OMPX_WORLD);
  ompx_alloc(8);
  returned();
}

CASE(destroy_against_allreduce) {
  ompx_group_t *group = reversed_world();
  if (!IS_ODD_ONE) sum_in(group);
  ompx_group_destroy(group);
  pause();
}

CASE(exit_against_allreduce) {
  if (!IS_ODD_ONE) sum_in(OMPX_WORLD);
}

CASE(exit_against_allreduce_in_a_group) {
  ompx_group_t *group = reversed_world();
  if (!IS_ODD_ONE) sum_in(group);
}

CASE(exit_against_create) {
  if (IS_ODD_ONE) return;
  reversed_world();
  returned();
}

CASE(a_null_buffer) { make(sum_of(1), BLOCKING, OMPX_WORLD, IS_ODD_ONE ? NULL : &(float){0}); }

CASE(a_null_buffer_in_a_task) {
  make(sum_of(1), ASYNC, OMPX_WORLD, IS_ODD_ONE ? NULL : &(float){0});
}

CASE(a_short_global_buffer) {
  make(sum_of(25), BLOCKING, OMPX_WORLD, ompx_alloc(IS_ODD_ONE ? 96 : 100));
}

CASE(a_plain_form_with_two_devices) {
  ompx_member_t members[] = {{0, 0}, {LAST, 1}, {LAST, 2}};
  ompx_group_t *group;
  ompx_group_create_devices(&group, members, 3);
  if (group) sum_in(group);
}

CASE(a_rank_outside_the_group) {
  ompx_group_t *group;
  ompx_group_create(&group, (int[]){0}, 1);
  if (IS_ODD_ONE) sum_in(group);
}

CASE(a_request_never_waited_for) {
  ompx_request_t request;
  ompx_barrier_nb(OMPX_WORLD, &request);
  if (!IS_ODD_ONE) ompx_wait(&request);
}

CASE(a_task_puts_past_the_end) {
  char *p = ompx_alloc(32), data[64] = {0};
  if (!IS_ODD_ONE) return;
  ompx_put_async(0, p, data, sizeof data, 0, NULL);
#pragma omp taskwait
  returned();
}

/* The odd ranks stay away until the file that the argument names exists. */
static void stall(ompx_group_t *group, Form form) {
  float sum = 1;
  while (RANK % 2 && access(case_argument, F_OK) != 0) usleep(1000);
  OK(call_and_complete(sum_of(1), form, &sum, &sum, group));
  CHECK(sum, RANKS);
}

CASE(late_ranks) {
  barrier();
  stall(OMPX_WORLD, BLOCKING);
}

CASE(late_ranks_of_a_request) { stall(reversed_world(), NB); }
CASE(late_ranks_of_a_task) { stall(reversed_world(), ASYNC); }

/* The test can follow stdout while the job runs. */
CASE(late_ranks_reported_on_stdout) {
  barrier();
  dup2(STDOUT_FILENO, STDERR_FILENO);
  stall(OMPX_WORLD, BLOCKING);
}
