/* Valid as C and as C++. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int ran_on_host = 1;
#pragma omp target map(from : ran_on_host)
  ran_on_host = omp_is_initial_device();
  puts(ran_on_host ? "host" : "device");
  return 0;
}
