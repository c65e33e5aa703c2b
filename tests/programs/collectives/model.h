/* The serial model: every member's input and output, which any rank can work out from a seed.
 *
 * Inputs repeat with a prime period, so the model is small however long the buffers are, and a
 * piece that lands in the wrong place still shows. */
#ifndef MODEL_H
#define MODEL_H

#include "calls.h"
#include "random.h"

typedef struct {
  Call call;
  int members;
  size_t period;         /* in elements */
  unsigned char *tables; /* one period of each member's input, then of their reduction */
} Model;

/* An endless sequence: a table, from one of its bytes on. */
typedef struct {
  const unsigned char *table;
  size_t size, start;
} Pattern;

/* A floating-point value for which no order of combination rounds. `turn` is the member's place
 * in an order that changes from element to element. */
static inline double exact_value(Call call, int turn, Random *random) {
  double sign = one_in(random, 2) ? -1 : 1;
  /* The narrowest type holds 3 to the 5th. */
  if (call.op == OMPX_PROD) return sign * (turn < 5 ? (double[]){0.5, 2, 3}[below(random, 3)] : 1);
  size_t limit = ((size_t)2 << TYPES[call.type].fraction_bits) / MAX_MEMBERS;
  return sign * (double)(1 + below(random, limit)) / 4;
}

static inline uint64_t input_element(Call call, int turn, Random *random) {
  if (is_float(call.type)) return encode(call.type, exact_value(call, turn, random));
  uint64_t bits = random_bits(random);
  /* Or many members would leave all zeros or all ones. */
  if (turn > 0 && call.op == OMPX_PROD) return bits | 1;
  if (turn > 0 && call.op == OMPX_BAND) return ~(1ull << bits % 64);
  if (turn > 0 && call.op == OMPX_BOR) return 1ull << bits % 64;
  return bits;
}

static inline size_t block_bytes(Call call) { return call.count * TYPES[call.type].size; }

static inline unsigned char *table_of(const Model *model, int row) {
  return model->tables + row * model->period * TYPES[model->call.type].size;
}

static inline Model new_model(Call call, int members, uint64_t seed) {
  Random random = {seed};
  size_t period = (size_t[]){251, 509, 1021}[below(&random, 3)];
  size_t longest = call.count * (has_a_src_block_for_each(call.collective) ? members : 1);
  if (longest < period) period = longest + 1;
  Model model = {call, members, period, malloc((members + 1) * period * TYPES[call.type].size)};
  for (size_t i = 0; i < period; i++) {
    size_t first = below(&random, members);
    uint64_t result = 0;
    for (int member = 0; member < members; member++) {
      int turn = (int)((first + member) % members);
      store(call.type, table_of(&model, member), i, input_element(call, turn, &random));
      uint64_t bits = load(call.type, table_of(&model, member), i);
      result = member ? combine(call.type, call.op, result, bits) : bits;
    }
    store(call.type, table_of(&model, members), i, result);
  }
  return model;
}

/* Block `block` of a member's src, or of the reduction if `row` is the number of members. */
static inline Pattern input(const Model *model, int row, int block) {
  size_t size = model->period * TYPES[model->call.type].size;
  return (Pattern){table_of(model, row), size, block * block_bytes(model->call) % size};
}

/* Block `block` of the dst of a member that receives. */
static inline Pattern output(const Model *model, int member, int block) {
  int reduction = model->members, root = model->call.root;
  switch (model->call.collective) {
  case ALLREDUCE:
  case REDUCE: return input(model, reduction, 0);
  case REDUCE_SCATTER: return input(model, reduction, member);
  case BCAST: return input(model, root, 0);
  case ALLGATHER:
  case GATHER: return input(model, block, 0);
  case SCATTER: return input(model, root, member);
  default: return input(model, block, member);
  }
}

static inline size_t next_piece(Pattern pattern, size_t left) {
  return left < pattern.size - pattern.start ? left : pattern.size - pattern.start;
}

static inline void write_pattern(unsigned char *p, size_t bytes, Pattern pattern) {
  for (size_t at = 0, piece; at < bytes; at += piece, pattern.start = 0) {
    piece = next_piece(pattern, bytes - at);
    memcpy(p + at, pattern.table + pattern.start, piece);
  }
}

/* The offset of the first byte that is not the pattern's, or `bytes`. */
static inline size_t first_difference(const unsigned char *p, size_t bytes, Pattern pattern) {
  for (size_t at = 0, piece; at < bytes; at += piece, pattern.start = 0) {
    piece = next_piece(pattern, bytes - at);
    if (memcmp(p + at, pattern.table + pattern.start, piece) == 0) continue;
    for (size_t i = 0; i < piece; i++)
      if (p[at + i] != pattern.table[pattern.start + i]) return at + i;
    return at; /* it is still being written */
  }
  return bytes;
}

#endif
