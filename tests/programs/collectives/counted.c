/* Calls whose counters the test reads. Each case makes as many as it prints. */
#include "trial.h"

static void run(Collective collective, size_t count, Kind kind, int in_place) {
  ompx_type_t type = reduces(collective) ? OMPX_DOUBLE : OMPX_UINT8;
  Call call = {collective, count / TYPES[type].size, type, OMPX_SUM, LAST};
  Choices choices = {kind, kind, 64, 64, in_place, 0};
  Trial trial = prepare(call, OMPX_WORLD, collective, &choices);
  carry_out(&trial, BLOCKING);
}

static void report(int calls) {
  if (RANK == 0) printf("%d\n", calls);
}

CASE(large_and_global) {
  for (Collective collective = 0; collective < COLLECTIVES; collective++)
    run(collective, 5 * MIB, collective % 2 ? MAPPED : OMP_DEVICE, 0);
  run(ALLREDUCE, 5 * MIB, MAPPED, 1);
  report(COLLECTIVES + 1);
}

/* Those that need no bounce copy between nodes either. */
CASE(large_and_global_between_nodes) {
  run(BCAST, 5 * MIB, MAPPED, 0);
  run(ALLREDUCE, 5 * MIB, MAPPED, 0);
  run(ALLGATHER, 5 * MIB, OMP_DEVICE, 0);
  run(ALLTOALL, 5 * MIB, OMP_DEVICE, 0);
  report(4);
}

CASE(large_and_private) {
  run(ALLREDUCE, 5 * MIB, MALLOC, 0);
  report(1);
}
