/* Looks at the device copies of mapped variables without changing what is mapped. */
#ifndef DEVICE_COPY_H
#define DEVICE_COPY_H

#include <omp.h>

enum { ABSENT = -999 };

static inline int present(const void *p) {
  return omp_target_is_present(p, omp_get_default_device()) != 0;
}

static inline int value_on(int device, const int *p) {
  const int *copy = (const int *)omp_get_mapped_ptr(p, device);
  int value = ABSENT;
  if (!copy) return value;
#pragma omp target device(device) is_device_ptr(copy) map(from : value)
  value = *copy;
  return value;
}

static inline int device_value(const int *p) { return value_on(omp_get_default_device(), p); }

#endif
