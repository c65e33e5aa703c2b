/* Deferred target tasks, and many host threads in the table at once. */
#include "../cases.h"
#include "../device_copy.h"

enum { THREADS = 8, SMALL = 16, LARGE = 1 << 20 };

CASE(nowait_constructs_follow_their_dependences) {
  int a[SMALL] = {0}, halfway = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : a)
    {
      usleep(20000);
      fill(a, SMALL, 0);
    }
#pragma omp target enter data map(to : a) nowait depend(inout : a)
#pragma omp target nowait depend(inout : a)
    for (int i = 0; i < SMALL; i++) a[i] += 10;
#pragma omp target update from(a) nowait depend(inout : a)
#pragma omp task depend(inout : a)
    halfway = a[1];
#pragma omp target teams distribute nowait depend(inout : a)
    for (int i = 0; i < SMALL; i++) a[i] += 100;
#pragma omp target exit data map(from : a) nowait depend(inout : a)
#pragma omp taskwait
  }
  EXPECT(halfway, 11);
  EXPECT(mismatches(a, SMALL, 110), 0);
  EXPECT(present(a), 0);
}

CASE(depend_without_nowait_waits) {
  int x = 1;
#pragma omp target map(tofrom : x) nowait depend(out : x)
  x += 1;
#pragma omp target map(tofrom : x) depend(inout : x)
  x *= 10;
  EXPECT(x, 20);
}

CASE(deferred_regions_keep_their_firstprivate_values) {
  int results[64] = {0};
  for (int i = 0; i < 64; i++) {
#pragma omp target map(from : results[i : 1]) firstprivate(i) nowait
    results[i] = i + 5;
  }
#pragma omp taskwait
  EXPECT(mismatches(results, 64, 5), 0);
}

static void map_private_data(int count, int rounds) {
  int wrong = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : wrong)
  {
    int thread = omp_get_thread_num(), *a = malloc(count * sizeof *a);
    fill(a, count, thread);
    for (int round = 0; round < rounds; round++) {
#pragma omp target map(tofrom : a[0 : count]) device(round % 2)
      for (int i = 0; i < count; i++) a[i]++;
    }
    wrong += mismatches(a, count, thread + rounds) + present(a);
    free(a);
  }
  EXPECT(wrong, 0);
}

CASE(threads_map_small_private_data) { map_private_data(SMALL, 2000); }
CASE(threads_map_large_private_data) { map_private_data(LARGE, 8); }

/* Whichever thread creates the mapping, no other may see it before its bytes have arrived. */
static void map_shared_data(int count, int rounds) {
  int wrong = 0, *a = malloc(count * sizeof *a);
  for (int pass = 0; pass < 8; pass++) {
    fill(a, count, pass);
#pragma omp parallel num_threads(THREADS) reduction(+ : wrong)
    for (int round = 0; round < rounds; round++) {
      int last = 0;
#pragma omp target map(to : a[0 : count]) map(from : last)
      last = a[count - 1];
      wrong += last != pass + count - 1;
    }
  }
  EXPECT(wrong, 0);
  EXPECT(present(a), 0);
  free(a);
}

CASE(threads_map_small_shared_data) { map_shared_data(SMALL, 250); }
CASE(threads_map_large_shared_data) { map_shared_data(4 * LARGE, 2); }

CASE(threads_keep_the_count_exact) {
  int total = 0;
#pragma omp target enter data map(to : total)
#pragma omp parallel num_threads(THREADS)
  for (int round = 0; round < 1000; round++) {
#pragma omp target enter data map(to : total)
#pragma omp target map(total)
#pragma omp atomic
    total++;
#pragma omp target exit data map(from : total)
  }
  EXPECT(total, 0);
#pragma omp target exit data map(from : total)
  EXPECT(total, THREADS * 1000);
  EXPECT(present(&total), 0);
}

#ifndef STOCK
static void count_to_hundred(int *count) {
#pragma omp for
  for (int i = 0; i < 100; i++) ++*count;
}

/* In stock, the kernel's loop is shared with the host's other threads. */
CASE(a_kernel_is_no_part_of_the_hosts_team) {
  int total = 0;
#pragma omp parallel num_threads(THREADS) reduction(+ : total)
#pragma omp target map(total)
  {
    count_to_hundred(&total);
    total += 1000 * omp_get_thread_num();
  }
  EXPECT(total, THREADS * 100);
}

/* In stock, libomp aborts once its helper threads are inside these kernels' parallel regions. */
CASE(nowait_kernels_start_while_others_run) {
  int done[SMALL] = {0};
  for (int i = 0; i < SMALL; i++) {
#pragma omp target parallel num_threads(1) nowait map(done[i : 1])
    {
      usleep(40000);
      done[i] = i;
    }
    usleep(2000);
  }
#pragma omp taskwait
  EXPECT(mismatches(done, SMALL, 0), 0);
}

/* In stock, a thread can see a mapping whose last exit is still copying back, and lose updates. */
CASE(a_new_mapping_waits_for_the_last_copy_back) {
  int *a = calloc(LARGE, sizeof *a);
#pragma omp parallel num_threads(THREADS)
  for (int round = 0; round < 40; round++) {
#pragma omp target map(tofrom : a[0 : LARGE])
#pragma omp atomic
    a[LARGE - 1]++;
    usleep(500 * omp_get_thread_num());
  }
  EXPECT(a[LARGE - 1], THREADS * 40);
  free(a);
}
#endif
