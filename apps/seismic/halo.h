/* Halo exchange: puts from one rank's mapped field straight into its neighbours'. */
#ifndef SEISMIC_HALO_H
#define SEISMIC_HALO_H

#include "slab.h"

#include <stdint.h>

typedef struct {
  int rank;
  ptrdiff_t from, to; /* offsets in this rank's field and in the neighbour's */
  size_t bytes;
} Neighbour;

typedef struct {
  Neighbour neighbours[2 * RADIUS]; /* with one-plane slabs, RADIUS on each side */
  int count;
  uint64_t *arrived; /* per sender, how many of its halos have landed here */
  uint64_t exchanges;
} Halo;

/* All three are collective. */
Halo halo_create(const Problem *problem);
void halo_destroy(Halo *halo);
/* Fills the halo of the device copy of `field`. Calls must alternate between two fields. */
void halo_exchange(Halo *halo, float *field);

#endif
