/* The library for mpi_first.c. */
#include "ring.h"

void use_diomp(int mpi_rank, int mpi_size) {
  CHECK(RANK, mpi_rank);
  CHECK(RANKS, mpi_size);
  ring();
}
