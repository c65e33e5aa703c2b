/* Floating-point reductions that do round. Lines that start with "bits" must be the same in every
 * run with the same placement. */
#include "draw.h"
#include <time.h>

static uint64_t hash(uint64_t so_far, const void *data, size_t bytes) {
  for (size_t at = 0; at < bytes; at += 8) {
    Random mixer = {0};
    memcpy(&mixer.state, (const char *)data + at, bytes - at < 8 ? bytes - at : 8);
    mixer.state ^= so_far;
    so_far = random_bits(&mixer);
  }
  return so_far;
}

static void expect_the_same_bits_everywhere(const void *data, size_t bytes) {
  uint64_t mine = hash(0, data, bytes), all[MAX_RANKS];
  OK(ompx_allgather(&mine, all, sizeof mine, OMPX_WORLD));
  for (int rank = 0; rank < RANKS; rank++) CHECK(all[rank], mine);
}

/* Known encodings, so that the model is not only compared with the runtime. */
CASE(the_model_rounds_to_even) {
  CHECK(encode(OMPX_HALF, 1), 0x3c00);
  CHECK(encode(OMPX_HALF, 2049), 0x6800);
  CHECK(encode(OMPX_HALF, 2051), 0x6802);
  CHECK(encode(OMPX_HALF, 65519), 0x7bff);
  CHECK(encode(OMPX_HALF, 65520), 0x7c00);
  CHECK(encode(OMPX_HALF, -0x1.8p-24), 0x8002);
  CHECK(encode(OMPX_BFLOAT16, 257), 0x4380);
  CHECK(encode(OMPX_FLOAT, 0.1), 0x3dcccccd);
  CHECK(encode(OMPX_DOUBLE, 0.1), 0x3fb999999999999a);
  CHECK(decode(OMPX_HALF, 0x8001) == -0x1p-24 && decode(OMPX_BFLOAT16, 0x4049) == 3.140625, 1);
}

enum { PERIOD = 1021 };

/* Between 0.5 and 2, with every digit in use. */
static uint64_t inexact(ompx_type_t type, int rank, size_t index) {
  Random random = stream(rank, index % PERIOD);
  return encode(type, 0.5 + 1.5 * ldexp((double)(random_bits(&random) >> 11), -53));
}

/* Each step errs by at most half a unit in the last place, and so does the model's. */
static void expect_close(Call call, const void *result, size_t first) {
  for (size_t i = 0; i < call.count; i += 1 + call.count / 200) {
    double exact = call.op == OMPX_PROD;
    for (int rank = 0; rank < RANKS; rank++) {
      double value = decode(call.type, inexact(call.type, rank, first + i));
      exact = call.op == OMPX_PROD ? exact * value : exact + value;
    }
    double error = fabs(decode(call.type, load(call.type, result, i)) - exact);
    CHECK(error <= ldexp(exact * RANKS, -TYPES[call.type].fraction_bits), 1);
  }
}

/* `timing` differs from run to run: it decides who is late, and who blocks. */
static uint64_t reduce_inexact_values(Call call, Kind kind, Random *timing) {
  int blocks = call.collective == REDUCE_SCATTER ? RANKS : 1;
  size_t bytes = block_bytes(call);
  uint64_t table[PERIOD], bits = 0;
  for (size_t i = 0; i < PERIOD; i++) store(call.type, table, i, inexact(call.type, RANK, i));
  Buffer src = new_input(kind, 0, blocks * bytes, 0), dst = new_buffer(kind, 0, bytes, 0);
  write_pattern(src.data, src.bytes, (Pattern){(void *)table, PERIOD * TYPES[call.type].size, 0});

  usleep(below(timing, 1000));
  OK(call_and_complete(call, one_in(timing, 2) ? NB : BLOCKING, src.data, dst.data, OMPX_WORLD));
  if (call.collective == ALLREDUCE) expect_the_same_bits_everywhere(dst.data, bytes);
  if (receives(call, RANK)) {
    expect_close(call, dst.data, blocks > 1 ? RANK * call.count : 0);
    bits = hash(0, dst.data, bytes);
  }
  free_buffer(&src);
  free_buffer(&dst);
  return bits;
}

CASE(sums_and_products_have_the_same_bits) {
  static const size_t SIZES[] = {32, 808, 6 * KIB + 8, 300 * KIB + 8, 4 * MIB + 4104};
  Random timing = stream(time(NULL), getpid()), random = {1};
  for (int size = 0; size < LENGTH(SIZES); size++)
    for (Collective collective = 0; reduces(collective); collective++) {
      uint64_t bits = 0;
      for (Mix mix = 0; mix < MIXES; mix++) {
        ompx_type_t type = OMPX_HALF + below(&random, 4);
        size_t count = SIZES[size] / TYPES[type].size;
        if (collective == REDUCE_SCATTER) count = count / RANKS + 1;
        Call call = {collective, count, type, one_in(&random, 4) ? OMPX_PROD : OMPX_SUM, RANKS / 2};
        int is_global = mix == ALL_GLOBAL || (mix == MIXED && RANK % 2);
        bits += reduce_inexact_values(call, is_global ? OMP_DEVICE : MALLOC, &timing);
      }
      printf("bits of rank %d, %s, %zu bytes: %016llx\n", RANK, COLLECTIVE_NAMES[collective],
             SIZES[size], (unsigned long long)bits);
    }
}

/* Zeros, infinities, NaNs of several kinds, the extremes, and numbers near enough to `near` for a
 * sum to round. */
static uint64_t awkward(ompx_type_t type, uint64_t near, Random *random) {
  uint64_t infinity = infinity_bits(type), normal = 1ull << TYPES[type].fraction_bits;
  uint64_t sign = one_in(random, 2) ? sign_bit(type) : 0;
  uint64_t nan = infinity + 1 + below(random, normal - 1);
  uint64_t special[] = {0, 0, 1, normal - 1, normal, infinity - 1, infinity, nan};
  if (one_in(random, 6)) return sign | special[below(random, LENGTH(special))];
  if (one_in(random, 4)) near = encode(type, 1);
  return sign | ((near + below(random, 8 * normal) - 4 * normal) & (sign_bit(type) - 1));
}

/* Three ranks, or all if there are fewer, give an element a value. The others give one that
 * changes nothing, so only three orders of combination can differ. */
typedef struct {
  int first_rank;
  uint64_t values[3], neutral;
} Element;

static Element draw_element(Call call, uint64_t seed, size_t index) {
  Random random = stream(seed, index);
  double neutral[] = {-0.0, 1, INFINITY, -INFINITY};
  Element element = {(int)below(&random, RANKS), {0}, 0};
  element.neutral = encode(call.type, neutral[call.op - OMPX_SUM]);
  uint64_t near = random_bits(&random);
  for (int i = 0; i < 3; i++)
    element.values[i] = i < RANKS ? awkward(call.type, near, &random) : element.neutral;
  return element;
}

static int is_a_possible_result(Call call, Element element, uint64_t result) {
  const uint64_t *v = element.values;
  for (int last = 0; last < 3; last++) {
    uint64_t others = combine(call.type, call.op, v[(last + 1) % 3], v[(last + 2) % 3]);
    uint64_t expected = combine(call.type, call.op, others, v[last]);
    double x = decode(call.type, expected), y = decode(call.type, result);
    /* Either zero is the minimum, and the maximum, of the two. */
    if (result == expected || (isnan(x) && isnan(y)) || (call.op >= OMPX_MIN && x == y)) return 1;
  }
  return 0;
}

static void reduce_awkward_values(Call call, uint64_t seed) {
  void *values = malloc(block_bytes(call));
  for (size_t i = 0; i < call.count; i++) {
    Element element = draw_element(call, seed, i);
    int turn = (RANK + RANKS - element.first_rank) % RANKS;
    store(call.type, values, i, turn < 3 ? element.values[turn] : element.neutral);
  }
  OK(call_and_complete(call, BLOCKING, values, values, OMPX_WORLD));
  expect_the_same_bits_everywhere(values, block_bytes(call));
  for (size_t i = RANK; i < call.count; i += RANKS) {
    Element element = draw_element(call, seed, i);
    unsigned long long result = load(call.type, values, i);
    if (is_a_possible_result(call, element, result)) continue;
    fprintf(stderr, "element %zu of %zu: the %s %s of %a, %a and %a is not %a (%llx)\n", i,
            call.count, TYPES[call.type].name, op_name(call.op),
            decode(call.type, element.values[0]), decode(call.type, element.values[1]),
            decode(call.type, element.values[2]), decode(call.type, result), result);
    _exit(99);
  }
  free(values);
}

CASE(each_step_rounds_to_even_and_a_nan_wins) {
  static const size_t COUNTS[] = {3, 5, 67, 6007};
  uint64_t seed = 0;
  for (ompx_type_t type = OMPX_HALF; type <= OMPX_DOUBLE; type++)
    for (ompx_op_t op = OMPX_SUM; op <= OMPX_MAX; op++)
      for (int i = 0; i < LENGTH(COUNTS); i++)
        reduce_awkward_values((Call){ALLREDUCE, COUNTS[i], type, op, 0}, seed++);
}
