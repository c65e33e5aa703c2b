#include "matrices.h"

#include "../common/fail.h"
#include "scoring.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

static const double GIB = 1 << 30;
enum { CELLS_IN_PAGE = 4096 / sizeof(int) };

/* Linux grants more than it has, and kills the process that then touches it. */
static double available_bytes(void) {
  double kib = INFINITY;
  char line[128];
  FILE *file = fopen("/proc/meminfo", "r");
  if (!file)
    return kib;
  while (fgets(line, sizeof line, file) && sscanf(line, "MemAvailable: %lf", &kib) != 1)
    continue;
  fclose(file);
  return 1024 * kib;
}

static size_t bytes_of_both(long cells) { return 2 * (size_t)cells * sizeof(int); }

Matrices allocate_matrices(long a_length, long b_length) {
  double needed = 2.0 * sizeof(int) * (double)(a_length + 1) * (double)(b_length + 1);
  double available = available_bytes();
  if (needed > available)
    fail("%ld x %ld letters need %.1f GiB of memory, and %.1f GiB are available. "
         "Align shorter sequences.", a_length, b_length, needed / GIB, available / GIB);
  if (a_length >= INT_MAX / MAX_SCORE && b_length >= INT_MAX / MAX_SCORE)
    refuse_alone("a score could overflow. One sequence must have under %d letters.",
                 INT_MAX / MAX_SCORE);

  long width = b_length + 1, cells = (a_length + 1) * width;
  int *both =
      mmap(NULL, bytes_of_both(cells), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (both == MAP_FAILED)
    fail("cannot allocate %.1f GiB of memory for %ld x %ld letters. Align shorter "
         "sequences.", needed / GIB, a_length, b_length);
  /* With small pages, each cell of an anti-diagonal would be in a page of its own. */
  madvise(both, bytes_of_both(cells), MADV_HUGEPAGE);
#pragma omp parallel for if (cells > 1 << 20)
  for (long at = 0; at < 2 * cells; at += CELLS_IN_PAGE)
    both[at] = 0;
  return (Matrices){both, both + cells, width, cells};
}

void free_matrices(Matrices matrices) { munmap(matrices.H, bytes_of_both(matrices.cells)); }

uint64_t checksum(Matrices matrices) {
  uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (matrices.cells > 1 << 20)
  for (long at = 0; at < matrices.cells; at++) {
    uint64_t cell = (uint64_t)matrices.H[at] << 8 ^ (uint64_t)matrices.P[at];
    uint64_t mixed = (cell + 1) * (2 * (uint64_t)at + 1) * 0x9e3779b97f4a7c15;
    sum += mixed ^ mixed >> 32;
  }
  return sum;
}
