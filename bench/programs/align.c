/* align MODE VARIANT|SHARE linear|affine LENGTH FILLS: times the fill of apps/align. */
#include "../../apps/align/fill.h"
#include "../../apps/align/trace.h"
#include "bases.h"

#include <string.h>

const char APP_NAME[] = "align";

static int larger(int x, int y) { return x > y ? x : y; }

/* If every cell follows from its neighbours, both matrices are right. */
static void check_linear(Matrices matrices, Sequence a, Sequence b) {
  int wrong = 0;
#pragma omp parallel for reduction(| : wrong)
  for (long i = 1; i <= a.length; i++) {
    const int *row = matrices.H + i * matrices.width, *above = row - matrices.width;
    const int *steps = matrices.P + i * matrices.width;
    const int letter = a.codes[i - 1];
#pragma omp simd reduction(| : wrong)
    for (long j = 1; j <= b.length; j++) {
      int paired = above[j - 1] + (letter == b.codes[j - 1] ? MATCH : -MISMATCH);
      int down = above[j] - GAP_OPEN, right = row[j - 1] - GAP_OPEN;
      int score = larger(larger(paired, 0), larger(down, right));
      int step = score == down ? FROM_ABOVE : FROM_LEFT;
      step = score == paired ? DIAGONAL : step;
      step = score == 0 ? START : step;
      wrong |= (row[j] ^ score) | (steps[j] ^ step);
    }
  }
  require(!wrong, "the matrices are wrong");
}

static Plan read_plan(const char *mode, const char *place, long length) {
  Plan plan = {0};
  while (strcmp(mode, MODE_NAMES[plan.mode]) != 0)
    require(++plan.mode < MODES, "unknown mode");
  if (!choose_variant(&plan, place)) {
    plan.medium = DEFAULT_MEDIUM;
    plan.large = large_for_share(atof(place), length, length);
  }
  return plan;
}

int main(int argc, char **argv) {
  require(argc == 6, "usage: align MODE VARIANT|SHARE linear|affine LENGTH FILLS");
  long length = atol(argv[4]), fills = atol(argv[5]);
  Plan plan = read_plan(argv[1], argv[2], length);
  int extend = strcmp(argv[3], "affine") == 0 ? AFFINE_EXTEND : GAP_OPEN;
  Scoring scoring = {.open = GAP_OPEN, .extend = extend};
  score_by_identity(&scoring, MATCH, MISMATCH);
  char *letters = two_sequences(length);
  unsigned char *codes = allocate(2 * (size_t)length);
  for (long i = 0; i < 2 * length; i++)
    codes[i] = code_of(letters[i]);
  Sequence a = {codes, length}, b = {codes + length, length};

  double start = seconds_now();
  Matrices matrices = allocate_matrices(length, length);
  double whole = seconds_now() - start;
  int *H = matrices.H, *P = matrices.P;
  long cells = matrices.cells;
  /* The plain modes find their device memory allocated and touched. The smart ones do not. */
#pragma omp target data map(alloc : H[0 : cells], P[0 : cells]) if (!is_smart(plan))
  for (long done = 0; done < fills; done++) {
    start = seconds_now();
    fill(matrices, a, b, &scoring, plan);
    double seconds = seconds_now() - start;
    print_sample(done ? "later-fill" : "fill", 0, seconds);
    whole += done ? 0 : seconds;
  }
  start = seconds_now();
  Alignment alignment = trace(matrices, a, b, &scoring);
  print_sample("whole", 0, whole + seconds_now() - start);
  print_sample("score", 0, alignment.score);
  print_sample("device-cells", 0, (double)cells_on_device(plan.large, length, length));
  if (!is_affine(&scoring))
    check_linear(matrices, a, b);
  return 0;
}
