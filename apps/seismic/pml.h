/* The absorbing boundary: a frequency-shifted perfectly matched layer.
 *
 * In the layer an axis is stretched by s = 1 + d(x) / (shift + i omega), which turns u_xx into
 *
 *     (1 - d F)^2 (u_xx - d' F u_x),   where F = 1 / (d + shift + i omega).
 *
 * Each F is a recursive filter in time with one float of memory a point. No memory variable is
 * differentiated in space, so the layer needs no halo of its own. Units are steps and points. */
#ifndef SEISMIC_PML_H
#define SEISMIC_PML_H

#include "problem.h"
#include "stencil.h"

enum { PML_FILTERS = 3, PML_COEFFICIENTS = 3 };

/* The 2 * absorb positions along an axis that lie in the layer are numbered as slots. This counts
 * those before `position`, on an axis of `length` points. */
KERNEL_INLINE int pml_slots_before(int position, int length, int absorb) {
  int far = position - (length - absorb);
  return (position < absorb ? position : absorb) + (far > 0 ? far : 0);
}

KERNEL_INLINE bool pml_covers(int position, int length, int absorb) {
  return position < absorb || position >= length - absorb;
}

/* Fills PML_COEFFICIENTS runs of one float a slot: d, d' and the filters' gain. */
void pml_fill_profile(const Problem *problem, float *profile);

/* F by the trapezoidal rule, which leaves the stability limit as it is. */
KERNEL_INLINE float pml_filter(float input, float gain, float *memory) {
  float output = gain * (*memory + 0.5f * input);
  *memory = flush_tiny(2 * output - *memory);
  return output;
}

/* What the layer adds to the Laplacian at `u`, for the axis whose points are `step` apart.
 * `profile` points at the point's slot; its filters' memories are `memory_step` apart. */
KERNEL_INLINE float pml_correction(const float *u, ptrdiff_t step, const float *profile, int slots,
                                   float *memory, ptrdiff_t memory_step) {
  float damping = profile[0], slope = profile[slots], gain = profile[2 * slots];
  float plain = second_derivative(u, step);
  float stretched = plain - slope * pml_filter(first_derivative(u, step), gain, memory);
  stretched -= damping * pml_filter(stretched, gain, memory + memory_step);
  stretched -= damping * pml_filter(stretched, gain, memory + 2 * memory_step);
  return stretched - plain;
}

#endif
