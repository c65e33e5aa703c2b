/* Each case makes one mistake, which must end the job with one message. A comment of the form
 * "line of CASE" marks the line that the message must name. */
#include "../ranks.h"
#include <sys/mman.h>

enum { N = 8 };
static int source[2 * N];

CASE(put_past_the_end) {
  int field[2 * N] = {0};
#pragma omp target data map(to : field[0 : RANK == 0 ? N : 2 * N])
  {
    barrier();
    if (RANK == 1) ompx_put(0, field, source, sizeof source);
    barrier();
  }
}

CASE(put_to_a_bad_rank) {
  int *p = ompx_alloc(sizeof *p);
  if (RANK == 1) ompx_put(77, p, source, sizeof *p);
  barrier();
}

CASE(every_rank_makes_the_same_mistake) {
  int *p = ompx_alloc(sizeof *p);
  ompx_put(77, p, source, sizeof *p);
}

CASE(put_to_a_buffer_never_mapped) {
  int field[N] = {0};
#pragma omp target enter data map(to : field) if (RANK == 1)
  barrier();
  if (RANK == 1) ompx_put(0, field, source, sizeof field);
  barrier();
}

CASE(put_to_an_unmapped_buffer) {
  int field[N] = {0};
#pragma omp target enter data map(to : field)
  barrier();
  ompx_put(NEXT, field, source, sizeof field);
  barrier();
#pragma omp target exit data map(delete : field) if (RANK == 0)
  barrier();
  if (RANK == 1) ompx_put(0, field, source, sizeof field);
  barrier();
}

CASE(memcpy_past_the_end_of_a_remote_buffer) {
  int *p = ompx_target_alloc(N * sizeof *p, 0);
  if (RANK == 1) omp_target_memcpy(p, source, sizeof source, 0, 0, ompx_remote_device(0, 0), HOST);
  barrier();
}

CASE(overlap) {
  int a[12] = {0};
#pragma omp target enter data map(to : a[0 : 8]) /* line of first */
#pragma omp target enter data map(to : a[4 : 8]) /* line of overlap */
}

CASE(overlap_in_the_error_code_mode) {
  ompx_set_error_mode(OMPX_ERRORS_RETURN);
  case_overlap();
}

CASE(overlap_from_below_in_a_region) {
  int a[12] = {0};
#pragma omp target data map(to : a[4 : 8])
#pragma omp target map(a[0 : 8]) /* line of overlap_from_below_in_a_region */
  a[0] = 1;
}

typedef struct {
  int *data;
} Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : 1])

CASE(overlap_under_a_mapper) {
  Vector w[12];
  for (int i = 0; i < 12; i++) w[i].data = &source[i];
#pragma omp target enter data map(to : w[0 : 8])
#pragma omp target map(w[4 : 8]) /* line of overlap_under_a_mapper */
  w[11].data[0] = 1;
}

CASE(null_section) {
  int *field = NULL;
#pragma omp target data map(from : field[1000 : 10]) /* line of null_section */
  usleep(1);
}

CASE(absent_in_map) {
  int missing[N] = {0};
#pragma omp target map(present, to : missing) /* line of absent_in_map */
  missing[0] = 1;
}

CASE(absent_in_update) {
  int missing[N] = {0};
#pragma omp target update to(present : missing) /* line of absent_in_update */
}

CASE(negative_length) {
  int *field = source;
  volatile int count = -1;
#pragma omp target enter data map(to : field[0 : count]) /* line of negative_length */
}

CASE(update_of_a_partly_mapped_section) {
  int a[12] = {0};
#pragma omp target enter data map(to : a[0 : 8])
#pragma omp target update from(a[4 : 8]) /* line of update_of_a_partly_mapped_section */
}

CASE(strided_past_the_end) {
  int m[6][4] = {{0}};
#pragma omp target enter data map(to : m[0 : 4][0 : 4])
#pragma omp target update to(m[0 : 3 : 2][0 : 2 : 2]) /* line of strided_past_the_end */
}

CASE(bad_device) {
  int x = 0;
#pragma omp target enter data map(to : x) device(77) /* line of bad_device */
}

CASE(past_the_cap) {
  char *resident = calloc(48, 1 << 20), *large = calloc(32, 1 << 20);
#pragma omp target enter data map(alloc : resident[0 : 48 << 20])
#pragma omp target enter data map(to : large[0 : 32 << 20]) /* line of past_the_cap */
}

CASE(collective_past_the_cap) { ompx_target_alloc(RANK == 1 ? 128 << 20 : 8, 0); }

CASE(past_the_machine) {
  size_t bytes = (size_t)16 << 40;
  char *vast = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(vast != MAP_FAILED, 1);
#pragma omp target enter data map(alloc : vast[0 : bytes]) /* line of past_the_machine */
}

CASE(barrier_against_alloc) {
  if (RANK == 1)
    ompx_alloc(8);
  else
    ompx_barrier(OMPX_WORLD);
}

CASE(free_different_buffers) {
  void *first = ompx_alloc(8), *second = ompx_alloc(8);
  ompx_free(RANK == 1 ? first : second);
}

CASE(free_twice) {
  void *p = ompx_alloc(8);
  ompx_free(p);
  ompx_free(p);
}

CASE(null_group) { ompx_barrier(NULL); }

CASE(lock_twice) {
  ompx_lock_t *lock = ompx_alloc(sizeof *lock);
  ompx_lock(0, lock);
  ompx_lock(0, lock);
}

CASE(unmap_before_the_fence) {
  int field[N] = {0};
#pragma omp target data map(to : field)
  {
    barrier();
    ompx_put(NEXT, field, source, sizeof field);
  }
  barrier();
}

CASE(exit_before_the_fence) { ompx_put(NEXT, ompx_alloc(sizeof source), source, sizeof source); }

CASE(memset_past_the_end) { omp_target_memset(omp_target_alloc(32, 0), 1, 33, 0); }

CASE(memcpy_at_an_offset_in_the_next_buffer) {
  char *first = omp_target_alloc(100, 0), *second = omp_target_alloc(100, 0);
  char *lower = first < second ? first : second;
  omp_target_memcpy(lower, source, 16, labs(second - first), 0, 0, HOST);
}

CASE(target_free_twice) {
  void *p = omp_target_alloc(32, 0);
  omp_target_free(p, 0);
  omp_target_free(p, 0);
}

CASE(target_alloc_past_the_cap) { CHECK(omp_target_alloc(128 << 20, 0) == NULL, 1); }
