#include <diomp.h>

int sum_over_ranks(int mine) {
  int sum[1] = {0};
#pragma omp target data map(tofrom : sum)
  {
#pragma omp target
    sum[0] = omp_is_initial_device() ? -100 : mine;
#pragma ompx target device_allreduce(+ : sum)
  }
  return sum[0];
}
