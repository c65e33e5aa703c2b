/* `target update` of sections that are not contiguous. */
#include "../cases.h"

enum { X = 4, Y = 5, Z = 6, COUNT = X * Y * Z, HOST = 1000 };

typedef struct {
  int first, count, stride;
} Range;

static int in_range(int i, Range r) {
  return i >= r.first && (i - r.first) % r.stride == 0 && (i - r.first) / r.stride < r.count;
}

/* Gives the device copy the values 0, 1, ... and the host's HOST, HOST + 1, ... */
static void map_with_distinct_values(int *flat) {
  fill(flat, COUNT, 0);
#pragma omp target enter data map(to : flat[0 : COUNT])
  fill(flat, COUNT, HOST);
}

/* Checks that exactly the section holds values that start at `inside`. */
static void expect_section(const int *flat, Range x, Range y, Range z, int inside) {
  int wrong = 0;
  for (int i = 0; i < COUNT; i++) {
    int moved = in_range(i / (Y * Z), x) && in_range(i / Z % Y, y) && in_range(i % Z, z);
    wrong += flat[i] != i + (moved ? inside : HOST - inside);
  }
  EXPECT(wrong, 0);
}

static void expect_came_back(int *flat, Range x, Range y, Range z) {
  expect_section(flat, x, y, z, 0);
#pragma omp target exit data map(delete : flat[0 : COUNT])
}

static int a[X][Y][Z];
static int *const flat = &a[0][0][0];

CASE(every_other_element_in_three_dimensions) {
  map_with_distinct_values(flat);
#pragma omp target update from(a[0 : 2 : 2][0 : 3 : 2][0 : 3 : 2])
  expect_came_back(flat, (Range){0, 2, 2}, (Range){0, 3, 2}, (Range){0, 3, 2});
}

/* Stock moves the wrong elements, or hangs, when a row has several adjacent elements, a stride
 * meets a lower bound, or a length is known only at run time. */
#ifndef STOCK
static void expect_went_out(int *flat, Range x, Range y, Range z) {
#pragma omp target exit data map(from : flat[0 : COUNT])
  expect_section(flat, x, y, z, HOST);
}

CASE(a_box_without_strides) {
  map_with_distinct_values(flat);
#pragma omp target update to(a[1 : 2][2 : 3][1 : 4])
  expect_went_out(flat, (Range){1, 2, 1}, (Range){2, 3, 1}, (Range){1, 4, 1});
}

CASE(whole_rows) {
  map_with_distinct_values(flat);
#pragma omp target update to(a[0 : 2 : 3][0 : 2 : 2][0 : Z])
  expect_went_out(flat, (Range){0, 2, 3}, (Range){0, 2, 2}, (Range){0, Z, 1});
}

CASE(lower_bounds_with_strides) {
  map_with_distinct_values(flat);
#pragma omp target update from(a[1 : 2 : 2][1 : 2 : 3][2 : 2 : 3])
  expect_came_back(flat, (Range){1, 2, 2}, (Range){1, 2, 3}, (Range){2, 2, 3});
}

/* clang discards the inner sections unless literals show that one is partial, as the 1 does. */
CASE(bounds_known_at_run_time) {
  for (volatile int n = 1; n <= 3; n++) {
    int count = n, first = n == 1, stride = 4 - n;
    map_with_distinct_values(flat);
#pragma omp target update to(a[0 : 2 : stride][first : count : 2][1 : count : 2])
    expect_went_out(flat, (Range){0, 2, stride}, (Range){first, count, 2},
                    (Range){1, count, 2});
  }
}

CASE(one_plane_through_a_pointer) {
  int(*plane)[Z] = a[2];
  map_with_distinct_values(flat);
#pragma omp target update from(plane[1 : 2 : 2][0 : 3 : 2])
  expect_came_back(flat, (Range){2, 1, 1}, (Range){1, 2, 2}, (Range){0, 3, 2});
}

/* With clang 19 this is refused. */
#if __clang_major__ > 19
CASE(a_struct_member) {
  struct {
    double before;
    int grid[X][Y][Z];
  } s;
  map_with_distinct_values(&s.grid[0][0][0]);
#pragma omp target update from(s.grid[1 : 2 : 2][0 : 2 : 3][1 : 3 : 2])
  expect_came_back(&s.grid[0][0][0], (Range){1, 2, 2}, (Range){0, 2, 3}, (Range){1, 3, 2});
}
#endif

CASE(beside_other_items) {
  int before = 1, after = 2;
  map_with_distinct_values(flat);
#pragma omp target data map(to : before, after)
  {
    before = after = 0;
#pragma omp target update from(before, a[1 : 2 : 2][0 : 2 : 2][1 : 2 : 2], after)
  }
  EXPECT(before + after, 3);
  expect_came_back(flat, (Range){1, 2, 2}, (Range){0, 2, 2}, (Range){1, 2, 2});
}

CASE(one_dimension) {
  int line[COUNT];
  map_with_distinct_values(line);
#pragma omp target update from(line[Z + 2 : 4 : 6])
  expect_came_back(line, (Range){0, 1, 1}, (Range){1, Y - 1, 1}, (Range){2, 1, 1});
}

/* With clang 19 this is refused. */
#if __clang_major__ > 19
CASE(one_dimension_through_a_pointer) {
  int *p = flat;
  volatile int count = 3;
  map_with_distinct_values(p);
#pragma omp target update to(p[1 : count : 2])
  expect_went_out(p, (Range){0, 1, 1}, (Range){0, 1, 1}, (Range){1, 3, 2});
}
#else
/* With later versions this is refused. */
CASE(one_dimension_through_pointer_arithmetic) {
  int *p = flat;
  map_with_distinct_values(p);
#pragma omp target update to((p + Z)[1 : 3 : 2])
  expect_went_out(p, (Range){0, 1, 1}, (Range){1, 1, 1}, (Range){1, 3, 2});
}
#endif
#endif
