/* Ending the run with one message. */
#ifndef COMMON_FAIL_H
#define COMMON_FAIL_H

#include "ranks.h"

#include <stdarg.h>
#include <stdio.h>

/* The app defines it. It begins each message. */
extern const char APP_NAME[];

static inline void report(const char *format, va_list arguments) {
  char text[1024]; /* one write, so that the ranks' lines do not mix */
  vsnprintf(text, sizeof text, format, arguments);
  fprintf(stderr, "%s: %s\n", APP_NAME, text);
}

/* For bad input, which every rank sees: all ranks call it, rank 0 speaks. Exit status 2. */
__attribute__((format(printf, 1, 2))) static inline _Noreturn void refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (my_rank() == 0)
    report(format, arguments);
  va_end(arguments);
  exit_together(2);
}

/* For bad input that only this rank may have seen. Exit status 2. */
__attribute__((format(printf, 1, 2))) static inline _Noreturn void refuse_alone(const char *format,
                                                                                ...) {
  va_list arguments;
  va_start(arguments, format);
  report(format, arguments);
  va_end(arguments);
  exit(2);
}

/* For a failure of this rank alone. Exit status 1. */
__attribute__((format(printf, 1, 2))) static inline _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  report(format, arguments);
  va_end(arguments);
  exit(1);
}

/* Zeroed host memory, which costs nothing until it is touched. Never null. */
static inline void *allocate(long count, size_t bytes_each) {
  void *memory = calloc((size_t)count + 1, bytes_each);
  if (!memory)
    fail("rank %d cannot allocate %.1f GiB. Choose a smaller problem.", my_rank(),
         (double)count * (double)bytes_each / (1 << 30));
  return memory;
}

#endif
