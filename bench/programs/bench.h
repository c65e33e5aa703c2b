/* What the benchmark programs share. Each prints samples as lines of "FIGURE SIZE VALUE". */
#ifndef BENCH_H
#define BENCH_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { SAMPLES = 5 };

static inline double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void print_sample(const char *figure, size_t size, double value) {
  printf("%s %zu %.9g\n", figure, size, value);
}

static inline void require(int condition, const char *otherwise) {
  if (!condition) {
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
  }
}

static inline void *allocate(size_t bytes) {
  void *memory = malloc(bytes);
  require(memory != NULL, "out of memory");
  return memory;
}

#endif
