/* A shared library with offloading code and a `declare target` variable of its own. */
#include <omp.h>

#pragma omp begin declare target
int library_calls = 0;
#pragma omp end declare target

/* Adds one to each element. Returns the device's count of calls, or -1 if it ran on the host. */
int library_increment(int *a, int count) {
  int calls = 0;
#pragma omp target map(tofrom : a[0 : count]) map(from : calls)
  {
    for (int i = 0; i < count; i++) a[i]++;
    calls = omp_is_initial_device() ? -1 : ++library_calls;
  }
  return calls;
}

/* The device's count, read through the table rather than by a kernel. */
int library_fetch_calls(void) {
#pragma omp target update from(library_calls)
  return library_calls;
}
