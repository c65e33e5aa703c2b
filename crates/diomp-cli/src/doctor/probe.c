/* Run on two ranks by `diomp doctor`. Rank 0 prints the number of devices if all is well. */
#include <diomp.h>
#include <omp.h>
#include <stdio.h>

static int fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  return 1;
}

int main(void) {
  int rank = omp_get_rank_num(), peer = 1 - rank, on_host = 1;
  int cells[2] = {0, 0};

#pragma omp target data map(tofrom : cells)
  {
#pragma omp target map(from : on_host)
    {
      on_host = omp_is_initial_device();
      cells[0] = 100 + rank;
    }
    ompx_barrier(OMPX_WORLD);
    if (!on_host) ompx_put(peer, &cells[1], &cells[0], sizeof cells[0]);
    ompx_barrier(OMPX_WORLD);
  }
  if (on_host) return fail("a target region ran on the host; check OMP_TARGET_OFFLOAD");
  if (cells[1] != 100 + peer) return fail("a put between two ranks did not arrive");
  if (rank == 0) printf("%d\n", omp_get_num_devices());
  return 0;
}
