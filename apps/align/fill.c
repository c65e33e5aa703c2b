#include "fill.h"

#include "../common/fail.h"

#include <diomp.h>
#include <stdlib.h>

/* An anti-diagonal, from its lowest cell up and to the right. */
typedef struct {
  long row, column, length;
} Diagonal;

/* Of n x m cells, for d from 1 to n + m. The last is empty, so the loop always ends on the host. */
static Diagonal diagonal(long d, long n, long m) {
  long row = d < n ? d : n, column = d + 1 - row, columns_left = m + 1 - column;
  return (Diagonal){row, column, row < columns_left ? row : columns_left};
}

typedef struct {
  int score, step;
} Best;

static inline Best best_of(int diagonal, int from_above, int from_left) {
  Best best = {0, START};
  best = diagonal > best.score ? (Best){diagonal, DIAGONAL} : best;
  best = from_above > best.score ? (Best){from_above, FROM_ABOVE} : best;
  return from_left > best.score ? (Best){from_left, FROM_LEFT} : best;
}

/* The naive and full modes say `always`, so that a caller may give H and P device memory first. */
static void fill_linear(Matrices matrices, Sequence first, Sequence second, const Scoring *scoring,
                        Plan plan) {
  const unsigned char *a = first.codes, *b = second.codes;
  const int *pairs = scoring->pairs, gap = scoring->open;
  const long n = first.length, m = second.length, width = matrices.width, cells = matrices.cells;
  const bool is_full = plan.mode == FULL && cells_on_device(plan.large, n, m) > 0;
  int *H = matrices.H, *P = matrices.P;

#pragma omp target data map(to : a[0 : n], b[0 : m], pairs[0 : PAIRS])
#pragma omp target data map(ompx_smart, tofrom : H[0 : cells], P[0 : cells]) if (is_smart(plan))
  for (long d = 1; d <= n + m; d++) {
    const Diagonal next = diagonal(d, n, m);
    const long row = next.row, column = next.column, length = next.length;
    const bool is_large = length >= plan.large;

#pragma omp metadirective                                                                          \
    when(user = {ompx_becomes(is_full && is_large)} :                                              \
         target enter data map(always, to : H[0 : cells], P[0 : cells]))                           \
    when(user = {ompx_becomes(is_full && d > n && !is_large)} :                                    \
         target exit data map(always, from : H[0 : cells], P[0 : cells]))

#pragma omp metadirective                                                                          \
    when(user = {condition(plan.races), ompx_fastest} :)                                           \
    when(user = {condition(plan.races), ompx_fastest} : parallel for)                              \
    when(user = {condition(plan.races), ompx_fastest} : target teams distribute parallel for)      \
    when(user = {condition(!is_large && length < plan.medium)} :)                                  \
    when(user = {condition(!is_large)} : parallel for)                                             \
    when(user = {condition(plan.mode == NAIVE)} :                                                  \
         target teams distribute parallel for map(always, tofrom : H[0 : cells], P[0 : cells]))    \
    otherwise(target teams distribute parallel for)
    for (long k = 0; k < length; k++) {
      long i = row - k, j = column + k, at = i * width + j;
      int pair = pairs[LETTERS * a[i - 1] + b[j - 1]];
      Best best = best_of(H[at - width - 1] + pair, H[at - width] - gap, H[at - 1] - gap);
      H[at] = best.score;
      P[at] = best.step;
    }
  }
}

/* Gotoh's two further matrices shrink to vectors, as an anti-diagonal has one cell in each row and
 * column: down[j] is the best score of entering column j's next cell from above, and right[i] that
 * of entering row i's from the left. A gap is never reopened where it could only be extended, so
 * `open` may be less than `extend`. */
static void fill_affine(Matrices matrices, Sequence first, Sequence second, const Scoring *scoring,
                        Plan plan) {
  const unsigned char *a = first.codes, *b = second.codes;
  const int *pairs = scoring->pairs, open = scoring->open, extend = scoring->extend;
  const long n = first.length, m = second.length, width = matrices.width, cells = matrices.cells;
  const bool is_full = plan.mode == FULL && cells_on_device(plan.large, n, m) > 0;
  int *H = matrices.H, *P = matrices.P;
  int *right = allocate(n, sizeof(int)), *down = allocate(m, sizeof(int));

#pragma omp target data map(to : a[0 : n], b[0 : m], pairs[0 : PAIRS])
#pragma omp target data map(ompx_smart, tofrom : H[0 : cells], P[0 : cells])                       \
    map(ompx_smart, to : right[0 : n], down[0 : m]) if (is_smart(plan))
  for (long d = 1; d <= n + m; d++) {
    const Diagonal next = diagonal(d, n, m);
    const long row = next.row, column = next.column, length = next.length;
    const bool is_large = length >= plan.large;

#pragma omp metadirective                                                                          \
    when(user = {ompx_becomes(is_full && is_large)} :                                              \
         target enter data map(always, to : H[0 : cells], P[0 : cells], right[0 : n], down[0 : m]))\
    when(user = {ompx_becomes(is_full && d > n && !is_large)} :                                    \
         target exit data map(always, from : H[0 : cells], P[0 : cells], right[0 : n], down[0 : m]))

#pragma omp metadirective                                                                          \
    when(user = {condition(plan.races), ompx_fastest} :)                                           \
    when(user = {condition(plan.races), ompx_fastest} : parallel for)                              \
    when(user = {condition(plan.races), ompx_fastest} : target teams distribute parallel for)      \
    when(user = {condition(!is_large && length < plan.medium)} :)                                  \
    when(user = {condition(!is_large)} : parallel for)                                             \
    when(user = {condition(plan.mode == NAIVE)} : target teams distribute parallel for             \
         map(always, tofrom : H[0 : cells], P[0 : cells], right[0 : n], down[0 : m]))              \
    otherwise(target teams distribute parallel for)
    for (long k = 0; k < length; k++) {
      long i = row - k, j = column + k, at = i * width + j;
      int paired = H[at - width - 1] + pairs[LETTERS * a[i - 1] + b[j - 1]];
      int above = down[j - 1], left = right[i - 1];
      Best here = best_of(paired, above, left);
      Best downwards = best_of(paired - open, above - extend, left - open);
      Best rightwards = best_of(paired - open, above - open, left - extend);
      H[at] = here.score;
      P[at] = here.step | downwards.step << BEFORE_DOWN | rightwards.step << BEFORE_RIGHT;
      down[j - 1] = downwards.score;
      right[i - 1] = rightwards.score;
    }
  }
  free(right);
  free(down);
}

void fill(Matrices matrices, Sequence a, Sequence b, const Scoring *scoring, Plan plan) {
  if (plan.mode == SMART_SYNC || plan.mode == SMART_ASYNC)
    ompx_set_smart_return(plan.mode == SMART_SYNC ? OMPX_RETURN_SYNC : OMPX_RETURN_ASYNC);
  (is_affine(scoring) ? fill_affine : fill_linear)(matrices, a, b, scoring, plan);
}
