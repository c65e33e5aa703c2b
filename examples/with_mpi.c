/* An MPI code half moved over: the halo goes by a put between devices, the sum is still MPI's.
 *
 *   diomp cc with_mpi.c -o with_mpi $(pkg-config --cflags --libs mpich)
 *   mpiexec.mpich -n 3 ./with_mpi
 */
#include <diomp.h>
#include <mpi.h>
#include <stdio.h>

enum { N = 100 };

int main(int argc, char **argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  /* Under a launcher that it does not know, MPI silently makes each process a job of its own. */
  if (ranks != omp_get_num_ranks()) {
    if (omp_get_rank_num() == 0)
      fprintf(stderr, "MPI sees %d of the %d ranks. Use the launcher that came with this MPI.\n",
              ranks, omp_get_num_ranks());
    MPI_Finalize();
    ompx_barrier(OMPX_WORLD);
    return 1;
  }

  double u[1 + N] = {0}, variation = 0; /* u[0] is the last cell of the rank to the left */
  for (int i = 1; i <= N; i++) u[i] = rank * N + i;

#pragma omp target data map(to : u)
  {
    /* Was: target update from, MPI_Sendrecv, target update to. */
    ompx_barrier(OMPX_WORLD);
    if (rank + 1 < ranks) ompx_put(rank + 1, &u[0], &u[N], sizeof *u);
    ompx_barrier(OMPX_WORLD);

#pragma omp target teams distribute parallel for reduction(+ : variation)
    for (int i = 1; i <= N; i++) variation += u[i] - u[i - 1];
  }

  MPI_Allreduce(MPI_IN_PLACE, &variation, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("the total variation is %g\n", variation);
  MPI_Finalize();
}
