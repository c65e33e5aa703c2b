/* Seeded random numbers, the same on every rank that starts from the same seed. */
#ifndef RANDOM_H
#define RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t state;
} Random;

/* Steele, Lea and Flood's SplitMix64. */
static inline uint64_t random_bits(Random *random) {
  uint64_t z = random->state += 0x9e3779b97f4a7c15u;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
  z = (z ^ z >> 27) * 0x94d049bb133111ebu;
  return z ^ z >> 31;
}

/* The `index`-th of the streams that derive from `seed`. */
static inline Random stream(uint64_t seed, uint64_t index) {
  Random parent = {seed};
  Random child = {random_bits(&parent) + index};
  return (Random){random_bits(&child)};
}

static inline size_t below(Random *random, size_t limit) { return random_bits(random) % limit; }
static inline int one_in(Random *random, size_t n) { return below(random, n) == 0; }

/* Writes 0 to count - 1 in a random order. */
static inline void permutation(Random *random, int *order, int count) {
  for (int i = 0; i < count; i++) {
    int other = (int)below(random, i + 1);
    order[i] = i;
    order[i] = order[other];
    order[other] = i;
  }
}

#endif
