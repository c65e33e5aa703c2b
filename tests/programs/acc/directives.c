/* OpenACC's semantics, in directives whose translation plain clang can build and run. */
#include "../cases.h"

enum { N = 1000, SIDE = 12 };

static long sum_of(const int *p, int count) {
  long sum = 0;
  for (int i = 0; i < count; i++) sum += p[i];
  return sum;
}

/* ---- Data ---- */

CASE(the_device_has_its_own_memory) {
  int a[N], b[N];
  fill(a, N, 0);
#pragma acc parallel loop copyin(a) copyout(b)
  for (int i = 0; i < N; i++) b[i] = ++a[i];
  CHECK(mismatches(a, N, 0) + mismatches(b, N, 1), 0);
}

CASE(delete_lowers_the_count_by_one) {
  int a[N];
  fill(a, N, 0);
#pragma acc enter data copyin(a)
#pragma acc enter data copyin(a)
#pragma acc exit data delete(a)
#pragma acc parallel loop present(a)
  for (int i = 0; i < N; i++) a[i]++;
#pragma acc exit data copyout(a)
  CHECK(mismatches(a, N, 1), 0);
}

CASE(finalize_ends_every_dynamic_count) {
  int a[N], *p = a;
#pragma acc enter data create(p[:N])
#pragma acc enter data create(p[:N])
#pragma acc serial
  p[0] = 1;
#pragma acc exit data delete(p[:N]) finalize
  CHECK(omp_target_is_present(p, omp_get_default_device()), 0);
}

CASE(a_region_outlasts_exit_data) {
  int a[N];
  fill(a, N, 0);
#pragma acc data copy(a)
  {
#pragma acc exit data delete(a) finalize
#pragma acc parallel loop present(a)
    for (int i = 0; i < N; i++) a[i]++;
#pragma acc exit data copyout(a)
    CHECK(mismatches(a, N, 0), 0);
  }
  CHECK(mismatches(a, N, 1), 0);
}

CASE(one_array_in_copyin_and_copyout) {
  int a[N], *p = a;
  fill(a, N, 0);
#pragma acc parallel loop copyin(p[0:N]) copyout(p[:N])
  for (int i = 0; i < N; i++) p[i] += 2;
  CHECK(mismatches(a, N, 2), 0);
}

CASE(a_section_that_starts_late) {
  int a[N], *p = a, first = 100;
  fill(a, N, 0);
#pragma acc data copy(p[first:50])
  {
#pragma acc parallel loop
    for (int i = 100; i < 150; i++) p[i] += 5;
    CHECK(a[100], 100);
  }
  CHECK(mismatches(a + 100, 50, 105) + mismatches(a, 100, 0), 0);
}

CASE(a_pointer_without_a_section_leads_to_present_data) {
  int a[N], *p = a;
  fill(a, N, 0);
#pragma acc data copy(a)
  {
#pragma acc parallel loop pcopy(p)
    for (int i = 0; i < N; i++) p[i]++;
#pragma acc data copyin(p)
#pragma acc kernels
    for (int i = 0; i < N; i++) p[i]++;
  }
  CHECK(mismatches(a, N, 2), 0);
}

CASE(constants_are_not_copied_back) {
  static const int weights[2] = {1, 2};
  static const struct { int offset; } settings = {3};
  int a[N];
#pragma acc parallel loop
  for (int i = 0; i < N; i++) a[i] = i + weights[i % 2] + settings.offset;
#pragma acc kernels copy(weights)
  for (int i = 0; i < N; i++) a[i] -= weights[i % 2];
  CHECK(mismatches(a, N, 3), 0);
}

typedef struct {
  int count, done, *values;
} list_t;

CASE(a_member_behind_a_pointer) {
  int a[N];
  list_t own = {N, 0, a}, *list = &own;
  fill(a, N, 0);
#pragma acc parallel loop copy(list->values[:list->count])
  for (int i = 0; i < list->count; i++) list->values[i]++;
#pragma acc serial copy(list->values[:1])
  list->done = list->values[0];
  CHECK(own.values == a && own.done == 1, 1);
  CHECK(mismatches(a, N, 1), 0);
}

/* The paper's "Copy vs. PCopy". Since OpenACC 2.5 neither copies what is present, as with `map`. */
CASE(copy_and_pcopy_leave_present_data_alone) {
  int x[10] = {1}, y[10] = {1}, seen[2];
#pragma acc data copy(x) pcopy(y)
  {
    x[0] = y[0] = 2;
#pragma acc kernels copy(x) pcopy(y)
    seen[0] = x[0], seen[1] = y[0];
    CHECK(seen[0] + seen[1], 2);
#pragma acc update device(x)
#pragma acc kernels
    seen[0] = x[0], seen[1] = y[0];
    CHECK(10 * seen[0] + seen[1], 21);
  }
}

/* The paper's "Map vs. Update". */
CASE(copyout_of_present_data_is_no_update) {
  int foo = 0;
#pragma acc data copy(foo)
  {
#pragma acc serial copyout(foo)
    foo = 7;
    CHECK(foo, 0);
#pragma acc update self(foo)
    CHECK(foo, 7);
#pragma omp target map(from : foo)
    foo = 8;
    CHECK(foo, 7);
  }
  CHECK(foo, 8);
}

/* The paper's "To Declare Target or not". */
int declared = 3, undeclared = 3;
#pragma acc declare copyin(declared)

CASE(a_declared_global_has_a_copy_of_its_own) {
  int seen[2];
  declared = undeclared = 4;
#pragma acc parallel num_gangs(1)
  seen[0] = declared++, seen[1] = undeclared++;
  CHECK(10 * seen[0] + seen[1], 34);
#pragma acc kernels
  declared += 10;
  CHECK(declared + undeclared, 8);
#pragma acc update self(declared)
  CHECK(declared, 14);
}

CASE(host_data_yields_device_addresses) {
  int a[N], b[N], *p = b, *on_device[2];
  fill(a, N, 0);
#pragma acc data copyin(a) copyout(p[:N])
  {
#pragma acc host_data use_device(a, p)
    on_device[0] = a, on_device[1] = p;
    CHECK(on_device[0] == omp_get_mapped_ptr(a, omp_get_default_device()), 1);
    CHECK(on_device[0] != a && on_device[1] != b, 1);
    int *from = on_device[0], *to = on_device[1];
#pragma acc parallel loop deviceptr(from, to)
    for (int i = 0; i < N; i++) to[i] = from[i] + 1;
  }
  CHECK(mismatches(b, N, 1), 0);
}

CASE(a_false_condition_stays_on_the_host) {
  int a[N], off = 0;
  fill(a, N, 0);
#pragma acc parallel loop copyin(a) if(off)
  for (int i = 0; i < N; i++) a[i]++;
#pragma acc kernels copyin(a) self(!off)
  {
    for (int i = 0; i < N; i++) a[i]++;
    for (int i = 0; i < N; i++) a[i]++;
  }
#pragma acc update self(a) if_present
#pragma acc parallel loop copyin(a) if(!off)
  for (int i = 0; i < N; i++) a[i]++;
  CHECK(mismatches(a, N, 3), 0);
}

/* ---- Scalars. The paper: `parallel` makes them private, and `kernels` copies them. ---- */

CASE(a_scalar_written_in_parallel_stays_there) {
  int a[N], temporary = -1;
#pragma acc parallel loop
  for (int i = 0; i < N; i++) {
    temporary = i;
    for (volatile int wait = 0; wait < 200; wait++) {}
    a[i] = temporary;
  }
  CHECK(mismatches(a, N, 0), 0);
  CHECK(temporary, -1);
}

CASE(a_scalar_written_in_kernels_comes_back) {
  int a[N], last = -1, factor = 0, i;
  long sum = 5;
#pragma acc kernels
  {
    factor = 3;
    for (i = 0; i < N; i++) {
      last = factor * i;
      a[i] = last;
    }
    for (i = 0; i < N; i++) sum += a[i];
    factor += last;
  }
  CHECK(last, 3 * (N - 1));
  CHECK(factor, 3 * N);
  CHECK(sum, 5 + sum_of(a, N));
  CHECK(i, N);
}

CASE(reductions_span_every_level) {
  int a[SIDE][N], rows[SIDE], most = -1, counts[4] = {0};
  long total = 1;
  fill(a[0], SIDE * N, 0);
#pragma acc parallel
  {
#pragma acc loop gang reduction(+ : total) reduction(max : most)
    for (int i = 0; i < SIDE; i++) {
      int row = 0;
#pragma acc loop vector reduction(+ : row)
      for (int j = 0; j < N; j++) {
        row += a[i][j];
        most = a[i][j] > most ? a[i][j] : most;
      }
      total += rows[i] = row;
    }
  }
  CHECK(total, 1 + sum_of(a[0], SIDE * N));
  CHECK(rows[1], sum_of(a[1], N));
  CHECK(most, SIDE * N - 1);
#pragma acc parallel loop reduction(+ : counts)
  for (int j = 0; j < N; j++) counts[j % 4]++;
#pragma acc parallel loop reduction(+ : counts[3])
  for (int j = 0; j < N; j++) counts[3]++;
  CHECK(counts[3], N / 4 + N);
}

CASE(a_flag_that_is_set_under_a_reduction) {
  int a[SIDE][N], in_a_lane = 0, in_a_gang = 0, in_a_nest = 0, side = SIDE;
  fill(a[0], SIDE * N, 0);
#pragma acc parallel loop reduction(| : in_a_lane)
  for (int i = 0; i < SIDE; i++)
#pragma acc loop vector
    for (int j = 0; j < N; j++)
      if (a[i][j] == 5) in_a_lane = 1;
#pragma acc parallel reduction(|| : in_a_gang)
#pragma acc loop
  for (int j = 0; j < N; j++)
    if (a[0][j] == 5) in_a_gang = 1;
#pragma acc parallel loop collapse(2) reduction(max : in_a_nest)
  for (int i = 0; i < side; i++)
    for (int j = 0; j < N; j++)
      if (a[i][j] == 5) in_a_nest = 1;
  CHECK(100 * in_a_lane + 10 * in_a_gang + in_a_nest, 111);
}

CASE(a_single_gang_has_its_own_copy_of_a_total) {
  int total = 5;
#pragma acc serial reduction(+ : total)
  total = 2;
  CHECK(total, 7);
}

CASE(each_row_is_reduced_into_its_own_element) {
  int sums[SIDE] = {0}, *p = sums;
#pragma acc parallel loop copy(p[:SIDE])
  for (int i = 0; i < SIDE; i++)
#pragma acc loop reduction(+ : p[i])
    for (int j = 0; j < i; j++) p[i]++;
#pragma acc parallel
#pragma acc loop seq
  for (int i = 0; i < SIDE; i++)
#pragma acc loop gang reduction(+ : sums[i])
    for (int j = 0; j < N; j++) sums[i]++;
  CHECK(mismatches(sums, SIDE, N), 0);
}

CASE(what_one_iteration_finds_comes_back) {
  int a[N], where = -1, next = -1;
  fill(a, N, 0);
#pragma acc parallel loop copy(where, next)
  for (int i = 0; i < N; i++)
    if (a[i] == 7) where = i, next = a[where + 1];
  CHECK(10 * where + next, 78);
}

/* ---- Gangs and loops ---- */

CASE(every_gang_runs_what_is_outside_loops) {
  int gangs = 0, visits = 0, a[N] = {0};
#pragma acc parallel num_gangs(5) reduction(+ : gangs) copy(visits)
  {
    gangs++;
#pragma acc atomic
    visits++;
#pragma acc loop gang
    for (int i = 0; i < N; i++) a[i]++;
  }
  CHECK(10 * gangs + visits, 55);
  CHECK(sum_of(a, N), N);
}

CASE(a_gang_keeps_its_private_variables) {
  int total = 0, scratch[2];
#pragma acc parallel private(scratch) copy(total)
  {
    scratch[0] = 0;
#pragma acc loop gang
    for (int i = 0; i < N; i++) scratch[0] += i;
#pragma acc atomic update
    total += scratch[0];
  }
  CHECK(total, N * (N - 1) / 2);
}

/* It takes long enough for the threads to meet, if they share `scratch`. */
static int by_way_of(volatile int *scratch, int value) {
  *scratch = value;
  for (int i = 0; i < 20000 && *scratch == value; i++) {}
  return *scratch;
}

#pragma acc routine gang
static void count_by_way_of_an_array(int *p) {
  int scratch[1];
#pragma acc loop gang
  for (int i = 0; i < N; i++) p[i] = by_way_of(scratch, i);
}

CASE(threads_do_not_share_the_scratch_space_of_a_gang) {
  int a[N], b[N], c[N], scratch[1];
#pragma acc parallel num_gangs(1) private(scratch)
#pragma acc loop gang
  for (int i = 0; i < N; i++) a[i] = by_way_of(scratch, i);
#pragma acc parallel
  count_by_way_of_an_array(b);
#pragma acc parallel
  {
    int own[1], *space = own;
#pragma acc loop gang
    for (int i = 0; i < N; i++) c[i] = by_way_of(space, i);
  }
  CHECK(mismatches(a, N, 0), 0);
  CHECK(mismatches(b, N, 0), 0);
  CHECK(mismatches(c, N, 0), 0);
}

CASE(a_gang_loop_that_stays_sequential_runs_once) {
  int visits = 0;
#pragma acc parallel loop num_gangs(4) copy(visits)
  for (int i = 0, j = N; i < j; i++, j--) {
#pragma acc atomic
    visits++;
  }
  CHECK(visits, N / 2);
}

CASE(loops_with_unroll_pragmas) {
  int a[N][4];
#pragma acc kernels
  for (int i = 0; i < N; i++) {
#pragma unroll
    for (int j = 0; j < 4; j++) a[i][j] = 4 * i;
  }
#pragma acc parallel loop
  for (int i = 0; i < N; i++) {
#pragma unroll 2
#pragma acc loop vector
    for (int j = 0; j < 4; j++) a[i][j] += j;
  }
  CHECK(mismatches(a[0], 4 * N, 0), 0);
}

/* The paper: `kernels` has a barrier between its loops. */
CASE(a_loop_in_kernels_sees_all_of_the_one_before) {
  int a[N], b[N];
#pragma acc kernels
  {
#pragma acc loop worker
    for (int i = 0; i < N; i++) a[i] = N - 1 - i;
#pragma acc loop vector
    for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
  }
  CHECK(mismatches(b, N, 0), 0);
}

/* `parallel` has none, but gives a gang the same iterations of both. */
CASE(two_loops_in_parallel) {
  int a[N], b[N], temporary;
#pragma acc parallel
  {
#pragma acc loop
    for (int i = 0; i < N; i++) temporary = i, a[i] = temporary;
#pragma acc loop
    for (int i = 0; i < N; i++) b[i] = a[i] + 1;
  }
  CHECK(mismatches(b, N, 1), 0);
}

CASE(loops_that_must_keep_their_order) {
  int a[N] = {0}, kept = 7;
#pragma acc parallel
  {
#pragma acc loop seq private(kept)
    for (int i = 1; i < N; i++) kept = a[i - 1], a[i] = kept + 1;
    a[0] = kept - 7;
  }
  CHECK(mismatches(a, N, 0), 0);
#pragma acc serial loop
  for (int i = 0; i < N; i++) a[i] = i ? a[i - 1] + 1 : 1;
  CHECK(mismatches(a, N, 1), 0);
#pragma acc parallel loop auto
  for (int i = 0; i < N; i++) a[i] = i ? a[i - 1] + 1 : 2;
  CHECK(mismatches(a, N, 2), 0);
#pragma acc kernels loop gang
  for (int i = 0; i < N; i++) a[i] = i ? a[i - 1] + 1 : 3;
  CHECK(mismatches(a, N, 3), 0);
}

/* The paper's loop orders differ in speed alone. */
CASE(collapse_and_tile_visit_each_point_once) {
  int a[SIDE][SIDE][SIDE] = {{{0}}}, side = SIDE, i, j, k;
#pragma acc parallel loop collapse(3u)
  for (k = 0; k < side; k++)
    for (j = 0; j < side; j++)
      for (i = 0; i < side; i++) a[i][j][k] += k;
#pragma acc parallel loop tile(5, *)
  for (i = 0; i < side; i++)
    for (j = 0; j < side; j++)
      for (k = 0; k < side; k++) a[i][j][k] += j * side;
#pragma acc kernels loop collapse(2)
  for (i = 0; i < side; i++)
    for (j = side - 1; j >= 0; j--)
#pragma acc loop vector
      for (k = 0; k < side; k++) a[i][j][k] += i * side * side;
  CHECK(mismatches(a[0][0], SIDE * SIDE * SIDE, 0), 0);
}

CASE(inner_bounds_may_depend_on_the_outer_loop) {
  int a[SIDE][2][SIDE] = {{{0}}}, lengths[SIDE];
  fill(lengths, SIDE, 1);
#pragma acc parallel loop gang
  for (int i = 0; i < SIDE; i++)
#pragma acc loop collapse(2)
    for (int j = 0; j < 2; j++)
      for (int k = 0; k < lengths[i]; k++) a[i][j][k]++;
  CHECK(sum_of(a[0][0], 2 * SIDE * SIDE), 2 * sum_of(lengths, SIDE));
}

#pragma acc routine vector
static int row_sum(const int *row, int count) {
  int sum = 0;
#pragma acc loop vector reduction(+ : sum)
  for (int j = 0; j < count; j++) sum += row[j];
  return sum;
}

static void add_one(int *p, int count);
#pragma acc routine(add_one) gang
static void add_one(int *p, int count) {
#pragma acc loop gang
  for (int i = 0; i < count; i++) p[i]++;
}

CASE(orphaned_loops_in_routines) {
  int a[SIDE][N], sums[SIDE];
  fill(a[0], SIDE * N, 0);
#pragma acc parallel num_gangs(4)
  add_one(a[0], SIDE * N);
  CHECK(mismatches(a[0], SIDE * N, 1), 0);
#pragma acc parallel loop gang
  for (int i = 0; i < SIDE; i++) {
#pragma acc cache(readonly : a[i][:N])
    sums[i] = row_sum(a[i], N);
  }
  CHECK(sums[3], row_sum(a[3], N));
}

#define PRAGMA(words) _Pragma(#words)
#define EACH(i, count) PRAGMA(acc parallel loop) for (int i = 0; i < (count); i++)
#define LEVELS 2

CASE(directives_from_macros) {
  int a[N], next = 0;
  EACH(i, N) a[i] = -1;
  PRAGMA(acc parallel loop collapse(LEVELS) copy(next))
  for (int i = 0; i < 10; i++)
    for (int j = 0; j < N / 10; j++) {
      int mine;
      _Pragma("acc atomic capture") mine = next++;
      a[mine] = mine;
    }
  CHECK(mismatches(a, N, 0), 0);
}

/* The paper's forms of DAXPY, in a program that has both models. */
CASE(daxpy_in_both_models) {
  int x[N], y[N] = {0};
  fill(x, N, 0);
#pragma acc data copyin(x) copy(y)
  {
#pragma acc parallel loop present(x, y)
    for (int i = 0; i < N; i++) y[i] += x[i];
#pragma omp target parallel for
    for (int i = 0; i < N; i++) y[i] += 2 * x[i];
#pragma omp target parallel for schedule(static, 1)
    for (int i = 0; i < N; i++) y[i] += 4 * x[i];
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) y[i] += 8 * x[i];
  }
  CHECK(sum_of(y, N), 15 * sum_of(x, N));
}

/* ---- Queues ---- */

/* The paper's pipeline of blocks. */
CASE(a_queue_keeps_its_order) {
  static int a[4 * N], b[N];
  fill(a, 4 * N, 0);
#pragma acc data create(a) copyout(b)
  {
    for (int block = 0; block < 4; block++) {
      int start = block * N;
#pragma acc update device(a[start:N]) async(block)
      for (int pass = 0; pass < 3; pass++) {
#pragma acc parallel loop async(block)
        for (int i = start; i < start + N; i++) a[i] = pass == 1 ? a[i] - i : a[i] + i;
      }
#pragma acc update self(a[start:N]) async(block)
    }
#pragma acc wait(0) async
#pragma acc parallel loop async wait(3)
    for (int i = 0; i < N; i++) b[i] = (a[3 * N + i] + a[i]) / 4;
#pragma acc wait(1)
    CHECK(a[N], 2 * N);
#pragma acc wait
  }
  CHECK(sum_of(a, 4 * N), 4L * N * (4 * N - 1));
  CHECK(mismatches(b, N, 3 * N / 2), 0);
}

static void add_later(int *p, int amount) {
#pragma acc kernels present(p[:N]) async
  for (int i = 0; i < N; i++) p[i] += amount;
}

/* The clause is for another variable than the parameter of that name, which is gone at once. */
CASE(a_queued_kernel_has_the_values_of_parameters) {
  int a[N], amount = 0;
  fill(a, N, 0);
#pragma acc data copy(a) copyin(amount)
  {
    for (int i = 0; i < 100; i++) add_later(a, i);
#pragma acc wait
  }
  CHECK(mismatches(a, N, 4950), 0);
}
