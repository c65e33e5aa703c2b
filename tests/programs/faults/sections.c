/* Strided sections of which clang passes too little. They are refused, never guessed at. */
#include "../cases.h"

static int cube[4][5][6];
static struct {
  double weight;
  int grid[4][6];
} s;
static volatile int two = 2;

CASE(unknown_plane) {
#pragma omp target enter data map(to : cube)
#pragma omp target update to(cube[2][1 : 2 : 2][0 : 3 : 2])
}

CASE(unknown_start) {
#pragma omp target enter data map(to : cube)
#pragma omp target update to(cube[1 : 2 : two][0 : 2][0 : 2])
}

#if __clang_major__ > 19
CASE(arithmetic_on_the_pointer) {
  int *p = cube[0][0];
#pragma omp target enter data map(to : cube)
#pragma omp target update to((p + 4)[1 : 3 : 2])
}
#endif

CASE(deferred) {
#pragma omp target enter data map(to : cube)
#pragma omp target update to(cube[0 : 2][1 : 2]) nowait
#pragma omp taskwait
}

CASE(two_members) {
#pragma omp target enter data map(to : s)
#pragma omp target update to(s.weight, s.grid[1 : 2 : 2][0 : 2 : 2])
}

typedef struct {
  int *data;
} Vector;
#pragma omp declare mapper(Vector v) map(v, v.data[0 : 1])

CASE(with_a_mapper) {
  Vector vectors[2][4];
  for (int i = 0; i < 8; i++) vectors[i / 4][i % 4].data = cube[i / 4][i % 4];
#pragma omp target enter data map(to : vectors[0 : 2][0 : 4])
#pragma omp target update to(vectors[0 : 2][0 : 2 : 2])
}

#if __clang_major__ == 19
CASE(one_member) {
#pragma omp target enter data map(to : s)
#pragma omp target update to(s.grid[1 : 2 : 2][0 : 2 : 2])
}

CASE(unknown_length_in_one_dimension) {
  int line[8] = {0};
#pragma omp target enter data map(to : line)
#pragma omp target update to(line[0 : two : 2])
}

CASE(unknown_stride_in_one_dimension) {
  int line[8] = {0};
#pragma omp target enter data map(to : line)
#pragma omp target update to(line[0 : 2 : two])
}
#endif
