/* The command line. */
#ifndef SEISMIC_OPTIONS_H
#define SEISMIC_OPTIONS_H

#include "problem.h"

typedef struct {
  Problem problem;
  bool verify;
  const char *wavefield_path, *trace_path; /* null if not wanted */
} Options;

/* Collective. Ends the run on --help or a bad option. */
Options parse_options(int argc, char **argv);

#endif
