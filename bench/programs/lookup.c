/* The time to find one mapping as their number grows. Plain OpenMP.
 * Usage: lookup COUNT..., in ascending order. */
#include "bench.h"

#include <omp.h>
#include <stdint.h>

enum { LOOKUPS = 20000, HOT_KEYS = 256 };

typedef struct {
  size_t value, gap; /* only `value` is mapped, so no two mappings touch */
} Item;

static size_t random_below(size_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

/* Looks up `keys` random items of the `live` mapped ones, over and over. */
static double time_lookups(Item *items, size_t live, size_t keys) {
  static size_t *wanted[LOOKUPS], *found[LOOKUPS];
  int device = omp_get_default_device();
  for (size_t i = 0; i < LOOKUPS; i++)
    wanted[i] = i < keys ? &items[random_below(live)].value : wanted[random_below(keys)];

  double start = seconds_now();
  for (size_t i = 0; i < LOOKUPS; i++)
    found[i] = omp_get_mapped_ptr(wanted[i], device);
  double seconds = (seconds_now() - start) / LOOKUPS;

  size_t sum = 0, expected = 0;
  for (size_t i = 0; i < LOOKUPS; i++) {
    require(found[i] && found[i] != wanted[i], "a mapping was not found");
    expected += *wanted[i];
  }
#pragma omp target map(to : found) map(tofrom : sum)
  for (size_t i = 0; i < LOOKUPS; i++)
    sum += *found[i];
  require(sum == expected, "a lookup found the wrong mapping");
  return seconds;
}

int main(int argc, char **argv) {
  require(argc > 1, "usage: lookup COUNT...");
  size_t most = strtoull(argv[argc - 1], NULL, 10), live = 0;
  Item *items = allocate(most * sizeof *items);
  for (int i = 1; i < argc; i++) {
    size_t count = strtoull(argv[i], NULL, 10);
    require(count > live && count <= most, "counts must be positive and ascending");
    for (; live < count; live++) {
      size_t *value = &items[live].value;
      *value = live;
#pragma omp target enter data map(to : value[0 : 1])
    }
    for (int sample = 0; sample < SAMPLES; sample++) {
      print_sample("hot", live, time_lookups(items, live, HOT_KEYS));
      print_sample("random", live, time_lookups(items, live, LOOKUPS));
    }
  }
}
