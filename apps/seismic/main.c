/* 3-D acoustic waves across ranks. See README.md. */
#include "halo.h"
#include "options.h"
#include "results.h"
#include "verify.h"

#include <diomp.h>
#include <omp.h>

static void describe(const Problem *problem) {
  Point grid = problem->grid;
  int ranks = omp_get_num_ranks();
  printf("seismic: %d x %d x %d points inside %d absorbing, %d steps of %.3g ms, %d rank%s\n",
         grid.x, grid.y, grid.z, problem->absorb, problem->steps, 1e3 * problem->time_step, ranks,
         ranks == 1 ? "" : "s");
  fflush(stdout);
}

/* Returns the seconds that the slowest rank took. */
static double simulate(Wave *wave) {
  Halo halo = halo_create(wave->problem);
  double start = omp_get_wtime();
  for (int step = 0; step < wave->problem->steps; step++) {
    wave_advance(wave, step);
    halo_exchange(&halo, wave->now);
  }
  ompx_barrier(OMPX_WORLD);
  double seconds = omp_get_wtime() - start;
  halo_destroy(&halo);
  return seconds;
}

static void print_speed(const Wave *wave, double seconds) {
  Point box = wave->slab.box;
  double updates = (double)box.x * box.y * box.z * wave->problem->steps;
  printf("speed:   %.0f million point updates a second, absorbing layer included (%.2f s)\n",
         updates / seconds / 1e6, seconds);
}

int main(int argc, char **argv) {
  Options options = parse_options(argc, argv);
  if (options.verify)
    require_verifiable(&options.problem);
  bool reports = omp_get_rank_num() == 0, correct = true;
  Output wavefield = open_output(reports ? options.wavefield_path : NULL);
  Output trace = open_output(reports ? options.trace_path : NULL);
  require_distinct(wavefield, trace);
  if (reports)
    describe(&options.problem);

  Wave wave = wave_create(&options.problem);
  double seconds = simulate(&wave);

  if (wavefield.file)
    write_wavefield(&wave, wavefield);
  if (trace.file)
    write_trace(&wave, trace);
  if (reports) {
    print_speed(&wave, seconds);
    correct = !options.verify || verify(&wave);
  }
  wave_destroy(&wave);
  return correct ? 0 : 1;
}
