/* Its kernels are in a static library, a shared one and, with FORTRAN, a Fortran file. */
#include <diomp.h>
#include <stdio.h>

int sum_over_ranks(int mine);
int doubled_on_device(int value);
int tripled_on_device(int value);

int main(void) {
  int result = doubled_on_device(sum_over_ranks(omp_get_rank_num() + 1));
#ifdef FORTRAN
  result = tripled_on_device(result);
#endif
  printf("%d\n", result);
  return 0;
}
