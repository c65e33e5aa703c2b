/* The manual's directives for one rank.
 * RUN: diomp cc -fopenacc -O1 -Wall -Werror directives.c -o directives
 * RUN: cases=$(./directives); for it in $cases; do DIOMP_DEVICE_MEMORY=1M ./directives $it; done
 */
#include "cases.h"
#include <diomp.h>

/* The long array does not fit the device. */
enum { SHORT = 1000, LONG = 300000, ROWS = 40, COLUMNS = 30, MEDIUM = 5, LARGE = 15 };

static float numbers[LONG];

static void store_ramp(const char *path, long count, float step) {
  for (long i = 0; i < count; i++) numbers[i] = step * (float)i;
#pragma omp target exit data map(from : numbers[0 : count] = {path, hostonly})
}

static void load(const char *path, long count) {
#pragma omp target enter data map(to : numbers[0 : count] = {path, hostonly})
}

CASE(sum_of_files) {
  long n = SHORT;
  store_ramp("a.data", n, 1);
  store_ramp("b.npy", n, 2);
  // example: docs/storage.md#files-in-map-clauses
  load("c.data", n);
  for (long i = 0; i < n; i++) CHECK(numbers[i], 3 * i);
}

static void store_photo(void) {
  unsigned char grey[16 * 8];
  ompx_meta_t shape = {.width = 16, .height = 8, .channels = 1};
  memset(grey, 200, sizeof grey);
#pragma omp target exit data map(from : grey = {"photo.jpg", hostonly, metadata(shape)})
}

CASE(negative) {
  store_photo();
  // example: docs/storage.md#files-in-map-clauses 2
  unsigned char grey[16 * 8];
#pragma omp target enter data map(to : grey = {"negative.png", hostonly})
  for (size_t i = 0; i < sizeof grey; i++) CHECK(grey[i], 55);
}

CASE(larger_than_memory) {
  long n = LONG;
  store_ramp("in.npy", n, 1);
  // example: docs/storage.md#files-larger-than-memory
  load("out.npy", n);
  for (long i = 1; i < n - 1; i++) CHECK(numbers[i], 3 * i);
}

CASE(streamed) {
  long n = LONG;
  float *a = NULL, *b = NULL;
  store_ramp("in.data", n, 1);
  // example: docs/smart.md#windows-and-tiles
  for (long i = 0; i < n; i++) b[i] = -a[i];
  load("out.data", n);
  for (long i = 0; i < n; i++) CHECK(numbers[i], -i);
}

static int best(int a, int b, int c) { return (a + 2 * b + 3 * c + 1) % 1009; }
static long lowest_row(long d) { return d < ROWS ? d : ROWS - 1; }
static long start_of(long d) { return lowest_row(d) * COLUMNS + d + 1 - lowest_row(d); }
static long length_of(long d) {
  long to_the_edge = COLUMNS - start_of(d) % COLUMNS;
  return lowest_row(d) < to_the_edge ? lowest_row(d) : to_the_edge;
}

static void check_matrix(const int *H) {
  static int expected[ROWS][COLUMNS];
  for (int i = 1; i < ROWS; i++)
    for (int j = 1; j < COLUMNS; j++)
      expected[i][j] = best(expected[i - 1][j - 1], expected[i - 1][j], expected[i][j - 1]);
  CHECK(memcmp(H, expected, sizeof expected), 0);
}

CASE(wavefront) {
  long n = ROWS, m = COLUMNS, diagonals = n + m - 3;
  int *H = calloc(n * m, sizeof *H);
  // example: docs/smart.md#smart-data-transfer-and-metadirectives
  check_matrix(H);
}

static void similarityScore(long i, long j, int *H, int *P) {
  long at = i * COLUMNS + j;
  P[at] = H[at] = best(H[at - COLUMNS - 1], H[at - COLUMNS], H[at - 1]);
}

CASE(footprints) {
  long m = COLUMNS, j;
  int *H = calloc(ROWS * m, sizeof *H), *P = calloc(ROWS * m, sizeof *P);
#pragma omp target data map(ompx_smart, tofrom : H[0 : ROWS * m], P[0 : ROWS * m])
  for (long d = 1; d <= ROWS + m - 3; d++) {
    long len = length_of(d), si = start_of(d) / m, sj = start_of(d) % m;
    // example: docs/smart.md#footprints
  }
  check_matrix(H);
  check_matrix(P);
}

CASE(becomes) {
  int n = SHORT, *H = calloc(n, sizeof *H);
  for (long d = 0; d < 40; d++) {
    long past_peak = d > 20, len = past_peak ? 40 - d : d;
    // example: docs/smart.md#metadirectives
    CHECK(omp_target_is_present(H, omp_get_default_device()), len >= LARGE);
  }
}

CASE(queued) {
  int n = SHORT, a = 2, *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y);
  fill(x, n, 0);
  fill(y, n, 0);
  // example: docs/openacc.md#openacc
  for (int i = 0; i < n; i++) CHECK(y[i], 3 * i);
}
