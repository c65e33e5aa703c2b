/* The best local alignment of two sequences, by the Smith-Waterman algorithm. See README.md. */
#include "../common/fail.h"
#include "fill.h"
#include "options.h"
#include "trace.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static void print_alignment(Alignment it) {
  if (it.score == 0)
    puts("score 0\na *\nb *\ncigar *");
  else
    printf("score %d\na %ld-%ld\nb %ld-%ld\ncigar %s\n", it.score, it.a.first, it.a.last,
           it.b.first, it.b.last, it.cigar);
}

/* The seconds since the last call. */
static double lap(double *clock) {
  double before = *clock;
  *clock = omp_get_wtime();
  return *clock - before;
}

int main(int argc, char **argv) {
  Options options = parse_options(argc, argv);
  double clock = omp_get_wtime();
  Sequence a = load_sequence(options.a), b = load_sequence(options.b);
  double loading = lap(&clock);
  Matrices matrices = allocate_matrices(a.length, b.length);
  double allocating = lap(&clock);

  Plan plan = options.plan;
  if (options.share >= 0)
    plan.large = large_for_share(options.share, a.length, b.length);
  fill(matrices, a, b, &options.scoring, plan);
  double filling = lap(&clock);
  Alignment alignment = trace(matrices, a, b, &options.scoring);
  double tracing = lap(&clock);

  print_alignment(alignment);
  if (options.prints_checksum)
    printf("checksum %016" PRIx64 "\n", checksum(matrices));
  if (fflush(stdout) != 0 || ferror(stdout))
    fail("cannot write the result: %m.");
  if (options.prints_timings) {
    long cells = a.length * b.length;
    fprintf(stderr, "load %.3f s, allocate %.3f s, fill %.3f s, trace %.3f s\n", loading,
            allocating, filling, tracing);
    fprintf(stderr, "%ld cells, %.0f million a second", cells, 1e-6 * (double)cells / filling);
    if (!plan.races)
      fprintf(stderr, ", %ld on the device", cells_on_device(plan.large, a.length, b.length));
    fputc('\n', stderr);
  }
  free(alignment.cigar);
  free_matrices(matrices);
  free(a.codes);
  free(b.codes);
  return 0;
}
