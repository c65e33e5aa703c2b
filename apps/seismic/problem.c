#include "problem.h"

#include <math.h>

double velocity_at(const Problem *problem, int z) {
  if (z < 0)
    return problem->velocity[0];
  if (z >= problem->grid.z)
    return problem->velocity[problem->strata - 1];
  return problem->velocity[z * problem->strata / problem->grid.z];
}

double highest_velocity(const Problem *problem) {
  double highest = 0;
  for (int i = 0; i < problem->strata; i++)
    highest = fmax(highest, problem->velocity[i]);
  return highest;
}

double time_step_limit(const Problem *problem) {
  /* The sum of the magnitudes of one axis's weights: their response to the shortest wave. */
  const double largest_eigenvalue = 2048.0 / 315;
  return 2 / sqrt(3 * largest_eigenvalue) * problem->spacing / highest_velocity(problem);
}

/* Late enough that the wavelet starts at 1e-8 of its peak. */
double ricker_delay(const Problem *problem) { return 1.5 / problem->frequency; }

double ricker(const Problem *problem, double time) {
  double phase = M_PI * problem->frequency * (time - ricker_delay(problem));
  return (1 - 2 * phase * phase) * exp(-phase * phase);
}

double distance_from_source(const Problem *problem, Point point) {
  double x = point.x - problem->source.x;
  double y = point.y - problem->source.y;
  double z = point.z - problem->source.z;
  return sqrt(x * x + y * y + z * z);
}
