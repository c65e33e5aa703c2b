#include "trace.h"

#include "../common/fail.h"

#include <stdio.h>
#include <stdlib.h>

static long first_best_cell(Matrices matrices) {
  long best = 0;
  for (long start = 0; start < matrices.cells; start += matrices.width) {
    int most = 0;
    for (long at = start; at < start + matrices.width; at++)
      most = matrices.H[at] > most ? matrices.H[at] : most;
    if (most > matrices.H[best])
      for (best = start; matrices.H[best] != most;)
        best++;
  }
  return best;
}

/* `operations` has one letter for each column of the alignment, from its end to its start. */
static char *cigar_of(const char *operations, long count) {
  char *cigar = allocate(2 * count, 1), *end = cigar;
  while (count > 0) {
    char operation = operations[count - 1];
    long run = 0;
    for (; count > 0 && operations[count - 1] == operation; count--)
      run++;
    end += sprintf(end, "%ld%c", run, operation);
  }
  return cigar;
}

Alignment trace(Matrices matrices, Sequence a, Sequence b, const Scoring *scoring) {
  long end = first_best_cell(matrices);
  long last_i = end / matrices.width, last_j = end % matrices.width;
  long i = last_i, j = last_j, count = 0;
  char *operations = allocate(i + j, 1);
  int shift = 0;
  for (Step step; (step = matrices.P[i * matrices.width + j] >> shift & STEP_MASK) != START;) {
    if (step == DIAGONAL)
      operations[count++] = a.codes[i - 1] == b.codes[j - 1] ? '=' : 'X';
    else
      operations[count++] = step == FROM_ABOVE ? 'I' : 'D';
    i -= step != FROM_LEFT;
    j -= step != FROM_ABOVE;
    if (is_affine(scoring))
      shift = step == DIAGONAL ? 0 : step == FROM_ABOVE ? BEFORE_DOWN : BEFORE_RIGHT;
  }
  char *cigar = cigar_of(operations, count);
  free(operations);
  return (Alignment){matrices.H[end], {i + 1, last_i}, {j + 1, last_j}, cigar};
}
