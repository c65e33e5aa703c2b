/* A plain MPI program, which loads a library that uses diomp after MPI_Init.
 * usage: mpi_first LIBRARY [after_finalize] */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 2) MPI_Finalize();

  void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
  if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
  void (*use_diomp)(int, int) = (void (*)(int, int))dlsym(library, "use_diomp");
  use_diomp(rank, size);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  use_diomp(rank, size);
  printf("rank %d of %d\n", rank, size);
}
