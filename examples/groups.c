/* A group confines a collective to some of the ranks. Here the ranks form a grid, and each learns
 * the sum of the ranks in its row and in its column.
 *
 *   diomp cc examples/groups.c -o groups && diomp run -n 3 ./groups
 */
#include <diomp.h>
#include <stdio.h>

enum { WIDTH = 2 };

int main(void) {
  int rank = omp_get_rank_num(), y = rank / WIDTH, x = rank % WIDTH;

  /* Ranks of one color form a group, in the order of their keys. */
  ompx_group_t *row, *column;
  ompx_group_split(&row, OMPX_WORLD, y, x);
  ompx_group_split(&column, OMPX_WORLD, x, y);

  int row_sum, column_sum;
  ompx_allreduce(&rank, &row_sum, 1, OMPX_INT32, OMPX_SUM, row);
  ompx_allreduce(&rank, &column_sum, 1, OMPX_INT32, OMPX_SUM, column);
  printf("rank %d: a row of %d with sum %d, a column of %d with sum %d\n", rank,
         ompx_group_size(row), row_sum, ompx_group_size(column), column_sum);

  ompx_group_destroy(row);
  ompx_group_destroy(column);
  return 0;
}
