/* The element types and operations, one element at a time. An element is held as its bits. */
#ifndef NUMBERS_H
#define NUMBERS_H

#include <diomp.h>
#include <math.h>
#include <string.h>

typedef struct {
  const char *name;
  size_t size;
  int is_signed;
  int fraction_bits; /* 0 for integers */
} Type;

static const Type TYPES[] = {
    [OMPX_INT8] = {"int8", 1, 1, 0},    [OMPX_UINT8] = {"uint8", 1, 0, 0},
    [OMPX_INT16] = {"int16", 2, 1, 0},  [OMPX_UINT16] = {"uint16", 2, 0, 0},
    [OMPX_INT32] = {"int32", 4, 1, 0},  [OMPX_UINT32] = {"uint32", 4, 0, 0},
    [OMPX_INT64] = {"int64", 8, 1, 0},  [OMPX_UINT64] = {"uint64", 8, 0, 0},
    [OMPX_HALF] = {"half", 2, 1, 10},   [OMPX_BFLOAT16] = {"bfloat16", 2, 1, 7},
    [OMPX_FLOAT] = {"float", 4, 1, 23}, [OMPX_DOUBLE] = {"double", 8, 1, 52},
};

static inline const char *op_name(ompx_op_t op) {
  return (const char *[]){"sum", "prod", "min", "max", "band", "bor", "bxor"}[op - OMPX_SUM];
}

static inline int is_float(ompx_type_t type) { return TYPES[type].fraction_bits != 0; }
static inline ompx_op_t last_op(ompx_type_t type) { return is_float(type) ? OMPX_MAX : OMPX_BXOR; }
static inline uint64_t sign_bit(ompx_type_t type) { return 1ull << (8 * TYPES[type].size - 1); }

/* Both assume a little-endian processor. */
static inline uint64_t load(ompx_type_t type, const void *array, size_t index) {
  uint64_t bits = 0;
  memcpy(&bits, (const char *)array + index * TYPES[type].size, TYPES[type].size);
  return bits;
}

static inline void store(ompx_type_t type, void *array, size_t index, uint64_t bits) {
  memcpy((char *)array + index * TYPES[type].size, &bits, TYPES[type].size);
}

static inline uint64_t infinity_bits(ompx_type_t type) {
  return sign_bit(type) - (1ull << TYPES[type].fraction_bits);
}

/* The exponent of the smallest normal number. */
static inline int least_exponent(ompx_type_t type) {
  return 1 - (int)(infinity_bits(type) >> TYPES[type].fraction_bits) / 2;
}

static inline double decode(ompx_type_t type, uint64_t bits) {
  int precision = TYPES[type].fraction_bits;
  uint64_t magnitude = bits & (sign_bit(type) - 1), infinity = infinity_bits(type);
  if (magnitude > infinity) return NAN;
  uint64_t doublings = magnitude >> precision ? (magnitude >> precision) - 1 : 0;
  double units = (double)(magnitude - (doublings << precision));
  double value = magnitude == infinity
                     ? INFINITY
                     : ldexp(units, least_exponent(type) + (int)doublings - precision);
  return bits & sign_bit(type) ? -value : value;
}

/* Rounds to nearest, ties to even. */
static inline uint64_t encode(ompx_type_t type, double value) {
  int precision = TYPES[type].fraction_bits, least = least_exponent(type);
  uint64_t sign = signbit(value) ? sign_bit(type) : 0, infinity = infinity_bits(type);
  if (isnan(value)) return sign_bit(type) - 1;
  if (isinf(value)) return sign | infinity;
  int exponent = value != 0 && ilogb(value) > least ? ilogb(value) : least;
  uint64_t units = (uint64_t)rint(ldexp(fabs(value), precision - exponent));
  uint64_t magnitude = ((uint64_t)(exponent - least) << precision) + units;
  return sign | (magnitude < infinity ? magnitude : infinity);
}

/* A double has over twice the digits of the narrower types, so rounding twice does no harm. */
static inline uint64_t combine_floats(ompx_type_t type, ompx_op_t op, uint64_t a, uint64_t b) {
  double x = decode(type, a), y = decode(type, b);
  if (op == OMPX_SUM) return encode(type, x + y);
  if (op == OMPX_PROD) return encode(type, x * y);
  if (isnan(x) || isnan(y)) return encode(type, NAN);
  return (x < y) == (op == OMPX_MIN) ? a : b;
}

static inline uint64_t combine(ompx_type_t type, ompx_op_t op, uint64_t a, uint64_t b) {
  if (is_float(type)) return combine_floats(type, op, a, b);
  uint64_t mask = 2 * sign_bit(type) - 1, flip = TYPES[type].is_signed ? sign_bit(type) : 0;
  switch (op) {
  case OMPX_SUM: return (a + b) & mask;
  case OMPX_PROD: return a * b & mask;
  case OMPX_MIN: return (a ^ flip) < (b ^ flip) ? a : b;
  case OMPX_MAX: return (a ^ flip) > (b ^ flip) ? a : b;
  case OMPX_BAND: return a & b;
  case OMPX_BOR: return a | b;
  default: return a ^ b;
  }
}

#endif
