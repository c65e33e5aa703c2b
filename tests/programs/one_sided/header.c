/* Compiled as strict C99 and as C++: diomp.h stands alone, and its names link. */
#include <diomp.h>
#include <diomp.h> /* twice, for its guard */

int main(void) {
  int64_t *counter = (int64_t *)ompx_alloc(sizeof *counter);
  ompx_atomic_fetch_add_i64(0, counter, 1 + omp_get_rank_num());
  ompx_barrier(OMPX_WORLD);
  return ompx_atomic_load_i64(0, counter) != 3 || omp_get_num_ranks() != 2;
}
