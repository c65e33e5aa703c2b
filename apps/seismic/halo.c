#include "halo.h"

#include <diomp.h>

Halo halo_create(const Problem *problem) {
  int me = omp_get_rank_num(), ranks = omp_get_num_ranks();
  Halo halo = {.arrived = ompx_alloc((size_t)ranks * sizeof(uint64_t))};
  Slab mine = slab_of(problem, me);
  for (int rank = 0; rank < ranks; rank++) {
    Slab theirs = slab_of(problem, rank);
    if (rank == me || theirs.first == theirs.end)
      continue;
    /* The planes of mine that their stencil reaches. */
    int first = theirs.first - RADIUS > mine.first ? theirs.first - RADIUS : mine.first;
    int end = theirs.end + RADIUS < mine.end ? theirs.end + RADIUS : mine.end;
    if (first < end)
      halo.neighbours[halo.count++] =
          (Neighbour){.rank = rank,
                      .from = plane_offset(&mine, first),
                      .to = plane_offset(&theirs, first),
                      .bytes = (size_t)((end - first) * mine.plane) * sizeof(float)};
  }
  return halo;
}

void halo_destroy(Halo *halo) { ompx_free(halo->arrived); }

/* No barrier is needed. A neighbour last read the halo of this field in the step before, and its
 * signal of that step, which this rank has waited for, says that it is done. */
void halo_exchange(Halo *halo, float *field) {
  uint64_t *my_signal = &halo->arrived[omp_get_rank_num()];
  for (int i = 0; i < halo->count; i++) {
    const Neighbour *n = &halo->neighbours[i];
    ompx_put_signal(n->rank, field + n->to, field + n->from, n->bytes, my_signal, 1);
  }
  halo->exchanges++;
  for (int i = 0; i < halo->count; i++)
    ompx_signal_wait(&halo->arrived[halo->neighbours[i].rank], halo->exchanges);
  ompx_fence(); /* a later step overwrites the planes that were sent */
}
