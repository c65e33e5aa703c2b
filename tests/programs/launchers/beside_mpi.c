/* MPI in a program that is linked with diomp, which therefore joins the job first. */
#include "ring.h"
#include <mpi.h>

static int mpi_rank, mpi_size;

static void start_mpi(void) {
  int provided;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &mpi_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &mpi_size);
}

static void use_mpi(void) {
  int sum = 0;
  MPI_Allreduce(&mpi_rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum, mpi_size * (mpi_size - 1) / 2);
}

static void use_both(void) {
  CHECK(RANK, mpi_rank);
  CHECK(RANKS, mpi_size);
  ring();
  use_mpi();
}

static int allgather(const void *mine, void *all, size_t bytes, void *communicator) {
  return MPI_Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, *(MPI_Comm *)communicator);
}

CASE(before_between_and_after) {
  ring();
  start_mpi();
  use_both();
  MPI_Finalize();
  /* Files that now get the number of a descriptor which MPI closed must be left alone. */
  for (int i = 0; i < 64; i++) CHECK(dup(STDOUT_FILENO) > 0, 1);
  ring();
  report();
}

CASE(never_initialized) {
  ring();
  report();
}

CASE(init_with) {
  MPI_Comm world = MPI_COMM_WORLD;
  start_mpi();
  CHECK(ompx_init_with(mpi_rank, mpi_size, allgather, &world), 0);
  use_both();
  MPI_Finalize();
  ring();
  report();
}

CASE(never_asks) {
  start_mpi();
  int x = mpi_rank;
#pragma omp target map(x)
  x++;
  use_mpi();
  printf("rank %d of %d\n", x - 1, mpi_size);
  MPI_Finalize();
}

CASE(fail_after_finalize) {
  start_mpi();
  MPI_Finalize();
  fail_on_rank_1();
}

CASE(mpi_abort) {
  start_mpi();
  barrier();
  if (RANK == 1) MPI_Abort(MPI_COMM_WORLD, 7);
  for (;;) pause();
}
