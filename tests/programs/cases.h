/* Makes a program out of named cases: `PROGRAM NAME [ARGUMENT]` runs one, and `PROGRAM` lists
 * them. A case prints what it observes, and fails if that is not the expected value. */
#ifndef CASES_H
#define CASES_H

#ifdef _OPENMP
#include <omp.h>
#endif
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
  const char *name;
  void (*run)(void);
} cases[128];
static int case_count;
static const char *case_argument = "";

#define CASE(id)                                                                                   \
  static void case_##id(void);                                                                     \
  __attribute__((constructor)) static void register_##id(void) {                                   \
    cases[case_count].name = #id;                                                                  \
    cases[case_count++].run = case_##id;                                                           \
  }                                                                                                \
  static void case_##id(void)

#define EXPECT(actual, expected)                                                                   \
  expect(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected), 1)
/* Silent on success, for loops and threads. */
#define CHECK(actual, expected)                                                                    \
  expect(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected), 0)
/* A check of the specification's value where stock libomptarget gives another. */
#ifdef STOCK
#define CHECK_UNLESS_STOCK(actual, expected) ((void)sizeof((actual) == (expected)))
#else
#define CHECK_UNLESS_STOCK CHECK
#endif

/* Stock libomptarget leaves each device image in /tmp. Removes those that this process loaded. */
static inline void remove_stock_images(void) {
#ifdef STOCK
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (maps && fgets(line, sizeof line, maps)) {
    line[strcspn(line, "\n")] = 0;
    const char *path = strstr(line, " /tmp/tmpfile_");
    if (path) unlink(path + 1);
  }
  if (maps) fclose(maps);
#endif
}

static inline void expect(const char *file, int line, const char *text, long long actual,
                          long long expected, int print) {
  if (print) printf("%s = %lld\n", text, actual);
  if (actual == expected) return;
  fprintf(stderr, "%s:%d: %s is %lld, expected %lld\n", file, line, text, actual, expected);
  remove_stock_images();
  fflush(stdout);
  _exit(99);
}

static inline void fill(int *p, size_t count, int first) {
  for (size_t i = 0; i < count; i++) p[i] = first + (int)i;
}

/* How many elements differ from what fill(p, count, first) writes. */
static inline size_t mismatches(const int *p, size_t count, int first) {
  size_t wrong = 0;
  for (size_t i = 0; i < count; i++) wrong += p[i] != first + (int)i;
  return wrong;
}

int main(int argc, char **argv) {
  if (argc > 2) case_argument = argv[2];
  for (int i = 0; i < case_count; i++) {
    if (argc == 1) {
      puts(cases[i].name);
    } else if (strcmp(argv[1], cases[i].name) == 0) {
      cases[i].run();
      remove_stock_images();
      return 0;
    }
  }
  remove_stock_images();
  if (argc > 1) fprintf(stderr, "no case is named %s\n", argv[1]);
  return argc > 1;
}

#endif
