/* The twin of crates/diomp/examples/halo.rs, with the same arguments and output.
 *
 * Edge rows go straight into the neighbours' halos. The two grids take turns, and a rank writes its
 * edge rows only after hearing from both neighbours, so nothing needs a fence or an acknowledgement.
 */
#include "bench.h"
#include <diomp.h>
#include <inttypes.h>
#include <string.h>

enum { ABOVE, BELOW, HALOS };

/* Each has a cache line to itself. */
typedef struct {
  _Alignas(64) uint64_t count;
} signal_t;

static void relax(double *restrict out, const double *above, const double *row, const double *below,
                  size_t width) {
  for (size_t x = 1; x < width - 1; x++)
    out[x] = 0.25 * ((above[x] + below[x]) + (row[x - 1] + row[x + 1]));
}

int main(int argc, char **argv) {
  require(argc == 4, "usage: halo WIDTH ROWS STEPS");
  size_t width = strtoul(argv[1], NULL, 10), all_rows = strtoul(argv[2], NULL, 10);
  size_t steps = strtoul(argv[3], NULL, 10);
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks();
  require(width >= 3 && all_rows >= 2 * (size_t)ranks && steps > 0, "the grid is too small");
  int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
  size_t first = all_rows * rank / ranks * width;
  size_t cells = all_rows * (rank + 1) / ranks * width - first, last = cells - width;
  size_t bytes = width * sizeof(double);

  double *grids[2], *halos = ompx_alloc(2 * HALOS * bytes);
  signal_t *signals = ompx_alloc(2 * HALOS * sizeof *signals);
  for (int i = 0; i < 2; i++) {
    grids[i] = allocate(cells * sizeof(double));
    for (size_t cell = 0; cell < cells; cell++) grids[i][cell] = (double)(1 + (first + cell) % 97);
  }

  ompx_barrier(OMPX_WORLD);
  double start = seconds_now();
  for (size_t step = 0; step < steps; step++) {
    double *old = grids[step % 2], *new = grids[1 - step % 2];
    double *from_above = halos + step % 2 * HALOS * width, *from_below = from_above + width;
    signal_t *arrived = signals + step % 2 * HALOS;
    ompx_put_signal(above, from_below, old, bytes, &arrived[BELOW].count, 1);
    ompx_put_signal(below, from_above, old + last, bytes, &arrived[ABOVE].count, 1);
    for (size_t at = width; at < last; at += width)
      relax(new + at, old + at - width, old + at, old + at + width, width);
    ompx_signal_wait(&arrived[ABOVE].count, step / 2 + 1);
    relax(new, from_above, old, old + width, width);
    ompx_signal_wait(&arrived[BELOW].count, step / 2 + 1);
    relax(new + last, old + last - width, old + last, from_below, width);
  }
  ompx_barrier(OMPX_WORLD);
  double each = (seconds_now() - start) / (double)steps;

  uint64_t checksum = 0;
  for (size_t cell = 0; cell < cells; cell++) {
    uint64_t bits;
    memcpy(&bits, &grids[steps % 2][cell], sizeof bits);
    checksum += bits;
  }
  ompx_allreduce(&checksum, &checksum, 1, OMPX_UINT64, OMPX_SUM, OMPX_WORLD);
  if (rank == 0) printf("checksum %016" PRIx64 ", %.3e s a step\n", checksum, each);
  return 0;
}
