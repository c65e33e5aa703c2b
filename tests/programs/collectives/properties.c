/* Every collective against the serial model. To run or repeat it, on any number of hosts:
 *
 *   properties random SEED,ROUNDS
 */
#include "draw.h"

enum { ROUNDS_PER_GROUP = 12, MOST_BYTES = 8 * MIB, POOL_BYTES = 12 * MIB };

static ompx_group_t *draw_group(Random *random) {
  int order[MAX_MEMBERS];
  ompx_group_t *group = NULL;
  if (one_in(random, 3)) return OMPX_WORLD;
  if (one_in(random, 2)) {
    permutation(random, order, RANKS);
    int size = RANKS - (int)below(random, RANKS / 2 + 1);
    OK(ompx_group_create(&group, order, size));
    return group;
  }
  ompx_member_t members[MAX_MEMBERS];
  permutation(random, order, RANKS * DEVICES);
  int size = 1 + (int)below(random, RANKS * DEVICES);
  for (int i = 0; i < size; i++) members[i] = (ompx_member_t){order[i] % RANKS, order[i] / RANKS};
  OK(ompx_group_create_devices(&group, members, size));
  return group;
}

static void play_round(ompx_group_t *group, Random random) {
  uint64_t seed = random_bits(&random);
  Trial trial = draw_trial(group, seed, MOST_BYTES);
  carry_out(&trial, draw_form(seed));
  recycle_pools();
  if (one_in(&random, 8)) barrier_in_form(one_in(&random, 2) ? NB : BLOCKING, group);
}

CASE(random) {
  unsigned long long seed;
  int rounds;
  CHECK(sscanf(case_argument, "%llu,%d", &seed, &rounds), 2);
  CHECK(RANKS <= MAX_RANKS, 1);
  unsigned char stack[1 << 20];
  pools[PRIVATE] = (Pool){stack, sizeof stack, 0};
  pools[OMPX_HOST] = (Pool){ompx_alloc(POOL_BYTES), POOL_BYTES, 0};
  pools[OMPX_DEVICE] = (Pool){ompx_target_alloc(POOL_BYTES, RANK % DEVICES), POOL_BYTES, 0};

  Random groups = {seed};
  for (int first = 0; first < rounds; first += ROUNDS_PER_GROUP) {
    ompx_group_t *group = draw_group(&groups);
    for (int round = first; group && round < first + ROUNDS_PER_GROUP && round < rounds; round++) {
      snprintf(trial_label, sizeof trial_label, "seed %llu, round %d", seed, round);
      play_round(group, stream(seed, round));
    }
    if (group && group != OMPX_WORLD) OK(ompx_group_destroy(group));
  }

  OK(ompx_free(pools[OMPX_HOST].start));
  OK(ompx_free(pools[OMPX_DEVICE].start));
  memset(pools, 0, sizeof pools);
}

/* 203 elements leave a remainder after whole vectors of any width. */
CASE(every_type_and_operation) {
  uint64_t seed = 0;
  for (ompx_type_t type = OMPX_INT8; type <= OMPX_DOUBLE; type++)
    for (ompx_op_t op = OMPX_SUM; op <= last_op(type); op++)
      for (Collective collective = 0; reduces(collective); collective++) {
        snprintf(trial_label, sizeof trial_label, "every type and operation");
        Call call = {collective, 203, type, op, (int)(++seed % RANKS)};
        Trial trial = draw_buffers(call, OMPX_WORLD, seed);
        carry_out(&trial, BLOCKING);
      }
}

CASE(every_form) {
  uint64_t seed = 0;
  for (Collective collective = 0; collective < COLLECTIVES; collective++)
    for (Form form = 0; form < FORMS; form++)
      for (int multi = 0; multi < 2; multi++) {
        snprintf(trial_label, sizeof trial_label, "every form");
        Call call = {collective, 77, OMPX_UINT8, OMPX_SUM, (int)(++seed % RANKS)};
        Trial trial = draw_buffers(call, OMPX_WORLD, seed);
        trial.multi = multi;
        carry_out(&trial, form);
      }
}
