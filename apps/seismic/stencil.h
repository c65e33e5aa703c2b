/* The 8th-order differences, in units of the grid spacing. */
#ifndef SEISMIC_STENCIL_H
#define SEISMIC_STENCIL_H

#include <stddef.h>

/* Whatever a vector loop calls must be inlined. */
#define KERNEL_INLINE static inline __attribute__((always_inline))

KERNEL_INLINE float first_derivative(const float *u, ptrdiff_t step) {
  return 4.f / 5 * (u[step] - u[-step]) - 1.f / 5 * (u[2 * step] - u[-2 * step]) +
         4.f / 105 * (u[3 * step] - u[-3 * step]) - 1.f / 280 * (u[4 * step] - u[-4 * step]);
}

KERNEL_INLINE float pair(const float *u, ptrdiff_t step) { return u[step] + u[-step]; }

KERNEL_INLINE float second_derivative(const float *u, ptrdiff_t step) {
  return -205.f / 72 * u[0] + 8.f / 5 * pair(u, step) - 1.f / 5 * pair(u, 2 * step) +
         8.f / 315 * pair(u, 3 * step) - 1.f / 560 * pair(u, 4 * step);
}

KERNEL_INLINE float laplacian(const float *u, ptrdiff_t row, ptrdiff_t plane) {
  return second_derivative(u, 1) + second_derivative(u, row) + second_derivative(u, plane);
}

/* Ahead of the wave the field fades through the denormal range, where many processors are a
 * hundred times slower. Unlike a processor's flush-to-zero mode, this works on every device. */
KERNEL_INLINE float flush_tiny(float value) { return __builtin_fabsf(value) < 1e-24f ? 0 : value; }

#endif
