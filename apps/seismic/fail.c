#include "fail.h"

#include <diomp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void report(const char *format, va_list arguments) {
  fputs("seismic: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (omp_get_rank_num() == 0)
    report(format, arguments);
  va_end(arguments);
  /* The first rank to exit ends the job, so none may go before the message is out. */
  ompx_barrier(OMPX_WORLD);
  exit(2);
}

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(format, arguments);
  va_end(arguments);
  exit(1);
}

float *zeroed_floats(size_t count) {
  float *floats = calloc(count ? count : 1, sizeof(float));
  if (!floats)
    fail("rank %d cannot allocate %.1f GiB. Use a smaller --grid.",
         omp_get_rank_num(), (double)count * sizeof(float) / (1 << 30));
  return floats;
}
