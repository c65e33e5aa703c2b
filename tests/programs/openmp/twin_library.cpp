/* Built several times with different values, so that its copies' kernels have the same name. */
#include "twin.h"

extern "C" int count_in_library() { return count<int>(); }

extern "C" int value() {
  int result = 0;
#pragma omp target map(from : result)
  result = VALUE;
  return result;
}
