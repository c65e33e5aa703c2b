/* Both sides of each comparison with MPI, held to the same result. diomp joins through MPI.
 * RUN: diomp cc -fopenacc -O1 -Wall -Werror mpi.c -o mpi $(pkg-config --cflags --libs mpich)
 * RUN: DIOMP_LAUNCHER=none UCX_TLS=self,posix mpiexec.hydra -n 3 ./mpi all
 */
#include "ranks.h"
#include <mpi.h>

enum { N = 4, STEPS = 10 };

static const MPI_Comm comm = MPI_COMM_WORLD;

// example: docs/launchers.md#other-launchers

/* Each step adds both neighbours to a cell, so that the ring's total triples. */
static void halo_exchange(int with_mpi) {
  int n = N, left = PREVIOUS, right = NEXT;
  double storage[2][N + 2] = {{0}}, *u = storage[0], *v = storage[1], total = 0;
  uint64_t *arrived = ompx_alloc(2 * sizeof *arrived);
  u[1] = RANK == 0;
#pragma omp target data map(storage)
  {
    barrier();
    for (int step = 1; step <= STEPS; step++) {
      if (with_mpi) {
        // example: docs/from-mpi.md#a-halo-exchange
      } else {
        // example: docs/from-mpi.md#a-halo-exchange 2
      }
#pragma omp target
      for (int i = 1; i <= n; i++) v[i] = u[i - 1] + u[i] + u[i + 1];
      double *old = u;
      u = v, v = old;
    }
    barrier();
  }
  for (int i = 1; i <= n; i++) total += u[i];
  ompx_allreduce(&total, &total, 1, OMPX_DOUBLE, OMPX_SUM, OMPX_WORLD);
  CHECK(total, 59049);
  if (RANK == 0) CHECK(u[1], 8953); /* the middle coefficient of (1 + x + x^2)^10 */
}

static void sum_of_arrays(int with_mpi) {
  int n = N;
  double u[N] = {0};
#pragma omp target data map(u)
  {
#pragma omp target
    for (int i = 0; i < n; i++) u[i] = i + RANK;
    if (with_mpi) {
      // example: docs/from-mpi.md#a-sum-of-device-arrays
    } else {
      // example: docs/from-mpi.md#a-sum-of-device-arrays 2
    }
  }
  for (int i = 0; i < n; i++) CHECK(u[i], 3 * i + 3);
}

static void shared_counter(int with_mpi) {
  int taken;
  if (with_mpi) {
    // example: docs/from-mpi.md#a-shared-counter
    taken = 1 << ticket;
  } else {
    // example: docs/from-mpi.md#a-shared-counter 2
    taken = 1 << ticket;
  }
  ompx_allreduce(&taken, &taken, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD);
  CHECK(taken, 7);
}

static void openacc_exchange(int with_mpi) {
  int left = PREVIOUS, right = NEXT, in[N], out[N];
  fill(out, N, 100 * RANK);
  if (with_mpi) {
    // example: docs/from-openacc.md#several-ranks
  } else {
    // example: docs/from-openacc.md#several-ranks 2
  }
  CHECK(mismatches(in, N, 100 * left), 0);
}

CASE(all) {
  MPI_Init(NULL, NULL);
  CHECK(RANKS, 1);
  join(comm);
  CHECK(RANKS, 3);
  for (int with_mpi = 0; with_mpi < 2; with_mpi++) {
    halo_exchange(with_mpi);
    sum_of_arrays(with_mpi);
    shared_counter(with_mpi);
    openacc_exchange(with_mpi);
  }
  MPI_Finalize();
}
