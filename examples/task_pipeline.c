/* Communication can be an OpenMP task, ordered by `depend` like any other. Each block is computed,
 * summed over the ranks and scaled, and one block's sum overlaps the other blocks' kernels.
 *
 *   diomp cc examples/task_pipeline.c -o task_pipeline && diomp run -n 3 ./task_pipeline
 */
#include <diomp.h>
#include <stdio.h>

enum { BLOCKS = 4, N = 1000 };

int main(void) {
  int rank = omp_get_rank_num(), ranks = omp_get_num_ranks();
  double mean[BLOCKS][N];

#pragma omp target data map(from : mean)
  {
    for (int b = 0; b < BLOCKS; b++) {
#pragma omp target teams distribute parallel for nowait depend(out : mean[b])
      for (int i = 0; i < N; i++) mean[b][i] = b * N + i + rank;

      double *block = omp_get_mapped_ptr(mean[b], omp_get_default_device());
      omp_depend_t changes_block;
#pragma omp depobj(changes_block) depend(inout : mean[b])
      ompx_allreduce_async(block, block, N, OMPX_DOUBLE, OMPX_SUM, OMPX_WORLD, 1, &changes_block);
#pragma omp depobj(changes_block) destroy

#pragma omp target teams distribute parallel for nowait depend(inout : mean[b])
      for (int i = 0; i < N; i++) mean[b][i] /= ranks;
    }
#pragma omp taskwait
  }

  printf("rank %d: the means run from %g to %g\n", rank, mean[0][0], mean[BLOCKS - 1][N - 1]);
  return 0;
}
