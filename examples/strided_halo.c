/* A strided put sends a column of a row-major grid without packing it. Each rank owns WIDTH
 * columns, and has a halo column on either side.
 *
 *   diomp cc examples/strided_halo.c -o strided_halo && diomp run -n 3 ./strided_halo
 */
#include <diomp.h>
#include <stdio.h>

enum { ROWS = 3, WIDTH = 4 };

int main(void) {
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks();
  int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
  int grid[ROWS][1 + WIDTH + 1];
  size_t row = sizeof grid[0];

#pragma omp target data map(from : grid)
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int y = 0; y < ROWS; y++)
      for (int x = 1; x <= WIDTH; x++) grid[y][x] = 100 * y + rank * WIDTH + x;

    ompx_barrier(OMPX_WORLD);
    ompx_put_strided(left, &grid[0][WIDTH + 1], row, &grid[0][1], row, sizeof(int), ROWS);
    ompx_put_strided(right, &grid[0][0], row, &grid[0][WIDTH], row, sizeof(int), ROWS);
    ompx_barrier(OMPX_WORLD);
  }

  int *last = grid[ROWS - 1];
  printf("rank %d: %d | %d to %d | %d\n", rank, last[0], last[1], last[WIDTH], last[WIDTH + 1]);
  return 0;
}
