/* Ending the run with one message. */
#ifndef SEISMIC_FAIL_H
#define SEISMIC_FAIL_H

#include <stddef.h>

/* For bad options, which every rank sees: all ranks call it, rank 0 speaks. Exit status 2. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For a failure of this rank alone. Exit status 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Zeroed host memory for `count` floats, or the end of the run. */
float *zeroed_floats(size_t count);

#endif
