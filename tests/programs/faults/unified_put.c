/* Under unified_shared_memory a map makes no buffer, so this put is refused. */
#pragma omp requires unified_shared_memory
#include <diomp.h>

int main(void) {
  int field[8] = {0};
#pragma omp target data map(to : field)
  ompx_put(0, field, field + 1, sizeof(int));
#pragma omp target
  field[0]++;
  return 0;
}
