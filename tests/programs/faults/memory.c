/* Memory that is unmapped or freed is really given back. */
#include "../ranks.h"

static long resident_kib(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(fscanf(statm, "%*d %ld", &pages), 1);
  fclose(statm);
  return pages * sysconf(_SC_PAGESIZE) / 1024;
}

static void map_and_unmap(int rounds) {
  static int pool[1 << 16];
  for (int round = 0; round < rounds; round++) {
    int *p = pool + round % 60000, count = 1 + round % 257;
#pragma omp target enter data map(to : p[0 : count])
#pragma omp target exit data map(from : p[0 : count])
    if (*case_argument && round % 4 == 0) barrier();
  }
}

/* With an argument, barriers come between the rounds. */
CASE(a_million_rounds) {
  map_and_unmap(100000);
  long before = resident_kib();
  map_and_unmap(1000000);
  long growth = resident_kib() - before;
  /* Keeping even two bytes a round would show. */
  CHECK(growth > 1024 ? growth : 0, 0);
}

/* Run with a cap of 64M: it holds per device, and freed pieces join up again. */
CASE(the_cap_can_be_filled_again) {
  char *host = calloc(60, 1 << 20);
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < 60; i++) {
#pragma omp target enter data map(alloc : host[i << 20 : 1 << 20])
    }
    for (int i = 0; i < 60; i++) {
#pragma omp target exit data map(release : host[(i * 7 % 60) << 20 : 1 << 20])
    }
#pragma omp target data map(alloc : host[0 : 60 << 20]) device(1)
#pragma omp target map(host[0 : 60 << 20])
    host[(60 << 20) - 1]++;
  }
  CHECK(host[(60 << 20) - 1], 3);
}

/* Run with stdin and stdout closed, whose numbers global memory must not take. */
CASE(output_never_lands_in_global_memory) {
  char *p = ompx_alloc(4096), text[4096];
  memset(text, 'x', sizeof text);
  CHECK(write(STDIN_FILENO, text, sizeof text) + write(STDOUT_FILENO, text, sizeof text), -2);
  ompx_put(NEXT, p, text, 1);
  barrier();
  CHECK(p[0] == 'x' && p[1] == 0, 1);
}
