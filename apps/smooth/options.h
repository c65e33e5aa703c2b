/* The command line. */
#ifndef SMOOTH_OPTIONS_H
#define SMOOTH_OPTIONS_H

typedef struct {
  const char *input, *output;
  int radius, quality;
} Options;

/* Ends the run on --help or a bad argument. */
Options parse_options(int argc, char **argv);

#endif
