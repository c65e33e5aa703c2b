/* Random trials. Members that pass the same seed draw the same call, and differ in the rest. */
#ifndef DRAW_H
#define DRAW_H

#include "trial.h"

/* Algorithms change at sizes near powers of two, so half of the lengths lie next to one. */
static inline size_t draw_count(Random *random, size_t element, size_t most_bytes) {
  if (one_in(random, 24)) return 0;
  if (one_in(random, 4)) return 1 + below(random, 64 / element);
  size_t power = (size_t)64 << below(random, 14);
  if (one_in(random, 24)) power = MIB << below(random, 4);
  while (power > most_bytes) power /= 2;
  if (one_in(random, 2)) return (power + below(random, power)) / element;
  return power / element + below(random, 5) - 2;
}

/* The most members that any one rank has. */
static inline int most_locals(ompx_group_t *group) {
  int locals[MAX_RANKS] = {0}, most = 0;
  for (int i = 0; i < ompx_group_size(group); i++) {
    ompx_member_t member;
    OK(ompx_group_member(group, i, &member));
    if (++locals[member.rank] > most) most++;
  }
  return most;
}

/* A rank's srcs, and its dsts, come to at most twice `most_bytes`, which is 16 KiB or more. */
static inline Call draw_call(Random *random, ompx_group_t *group, size_t most_bytes) {
  int members = ompx_group_size(group);
  Call call = {below(random, COLLECTIVES), 0, OMPX_UINT8, OMPX_SUM, 0};
  call.root = (int)below(random, members);
  if (reduces(call.collective)) {
    call.type = OMPX_INT8 + below(random, OMPX_DOUBLE);
    call.op = OMPX_SUM + below(random, last_op(call.type) - OMPX_SUM + 1);
  }
  most_bytes /= most_locals(group);
  size_t element = TYPES[call.type].size;
  int in_blocks =
      has_a_src_block_for_each(call.collective) || has_a_dst_block_for_each(call.collective);
  /* The limit of an algorithm may be on one block, or on all together. */
  if (in_blocks && one_in(random, 3))
    call.count = (draw_count(random, element, most_bytes) + members - 1) / members;
  else
    call.count = draw_count(random, element, in_blocks ? most_bytes / members : most_bytes);
  return call;
}

/* Left to chance, many members would hardly ever all have global buffers, or all have none. */
typedef enum { ALL_GLOBAL, NONE_GLOBAL, MIXED, MIXES } Mix;

static inline Kind draw_kind(Random *random, Mix mix) {
  if (mix == MIXED) return below(random, KINDS);
  return mix == NONE_GLOBAL ? below(random, OMPX_HOST)
                            : OMPX_HOST + below(random, KINDS - OMPX_HOST);
}

/* Without a guard, a buffer ends where its allocation does. */
static inline size_t draw_guard(Random *random) {
  if (one_in(random, 6)) return 0;
  return one_in(random, 2) ? 64 : 64 + below(random, 64);
}

static inline Trial draw_buffers(Call call, ompx_group_t *group, uint64_t seed) {
  Random common = stream(seed, MAX_RANKS), own = stream(seed, RANK);
  Mix mix = below(&common, MIXES);
  size_t halves_in_place = below(&common, 3);
  Choices choices[DEVICES];
  for (Choices *c = choices; c < choices + DEVICES; c++) {
    c->src_kind = draw_kind(&own, mix);
    c->dst_kind = draw_kind(&own, mix);
    c->src_guard = draw_guard(&own);
    c->dst_guard = draw_guard(&own);
    c->in_place = below(&own, 2) < halves_in_place;
    c->null_if_unused = one_in(&own, 2);
  }
  Trial trial = prepare(call, group, random_bits(&common), choices);
  trial.multi |= one_in(&own, 4);
  return trial;
}

static inline Trial draw_trial(ompx_group_t *group, uint64_t seed, size_t most_bytes) {
  Random random = {seed};
  Call call = draw_call(&random, group, most_bytes);
  return draw_buffers(call, group, random_bits(&random));
}

/* All members block in a third of the calls, since that is the usual case. Tasks are rare: libomp
 * spins in `taskwait`, which costs whole time slices where ranks share a core. */
static inline Form draw_form(uint64_t seed) {
  Random common = stream(~seed, MAX_RANKS), own = stream(~seed, RANK);
  if (one_in(&common, 3)) return BLOCKING;
  return below(&own, one_in(&common, 8) ? FORMS : ASYNC);
}

#endif
