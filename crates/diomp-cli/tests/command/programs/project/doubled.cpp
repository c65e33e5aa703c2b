#include <omp.h>
#include <vector>

extern "C" int doubled_on_device(int value) {
  std::vector<int> values(1, value);
  int *data = values.data();
#pragma omp target teams distribute parallel for map(ompx_smart, tofrom : data[0 : 1])
  for (int i = 0; i < 1; i++) data[i] *= 2;
  int is_host = 1;
#pragma omp target map(from : is_host)
  is_host = omp_is_initial_device();
  return is_host ? -100 : values[0];
}
