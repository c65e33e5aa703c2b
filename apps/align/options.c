#include "options.h"

#include "../common/arguments.h"

#include <string.h>

const char APP_NAME[] = "align";

static const char USAGE[] =
    "Usage: align A B [OPTIONS]\n"
    "Prints the best local alignment of two FASTA files, each with one record.\n"
    "\n"
    "  --match N            the score of two equal letters (2)\n"
    "  --mismatch N         the cost of two different ones (3)\n"
    "  --blosum62           score amino acids with BLOSUM62 instead\n"
    "  --gap OPEN[,EXTEND]  the cost of a gap's first letter, and of each further one (5)\n"
    "\n"
    "  --mode MODE          how data move: naive, full, sync, async or auto (auto)\n"
    "  --medium N           threads share the anti-diagonals of N cells or more (1000)\n"
    "  --large N            the device computes those of N cells or more (8000)\n"
    "  --share X            sets --large so that the device computes X of the cells, 0 to 1\n"
    "  --variant NAME       serial, parallel or device for all, or fastest by measured time\n"
    "\n"
    "  --timings            print the time of each stage to standard error\n"
    "  --checksum           print a checksum of both matrices too\n"
    "  --help               print this\n";

enum { MATCH = 2, MISMATCH, BLOSUM62, GAP, MODE, MEDIUM, LARGE, SHARE, VARIANT, TIMINGS, CHECKSUM };
enum { KEYS = CHECKSUM + 1 };

static const struct option KNOWN[] = {
    {"match", required_argument, NULL, MATCH},     {"mismatch", required_argument, NULL, MISMATCH},
    {"blosum62", no_argument, NULL, BLOSUM62},     {"gap", required_argument, NULL, GAP},
    {"mode", required_argument, NULL, MODE},       {"medium", required_argument, NULL, MEDIUM},
    {"large", required_argument, NULL, LARGE},     {"share", required_argument, NULL, SHARE},
    {"variant", required_argument, NULL, VARIANT}, {"timings", no_argument, NULL, TIMINGS},
    {"checksum", no_argument, NULL, CHECKSUM},     {"help", no_argument, NULL, 'h'},
    {NULL, 0, NULL, 0}};

static void read_gap(Scoring *scoring, char *text) {
  char *comma = strchr(text, ',');
  if (comma)
    *comma = '\0';
  scoring->open = (int)read_number("--gap", text, 0, MAX_SCORE);
  scoring->extend = (int)read_number("--gap", comma ? comma + 1 : text, 0, MAX_SCORE);
}

static Mode read_mode(const char *text) {
  for (Mode mode = 0; mode < MODES; mode++)
    if (strcmp(text, MODE_NAMES[mode]) == 0)
      return mode;
  refuse("--mode '%s': expected naive, full, sync, async or auto.", text);
}

static void read_variant(Plan *plan, const char *text) {
  if (!choose_variant(plan, text))
    refuse("--variant '%s': expected serial, parallel, device or fastest.", text);
}

static double read_share(const char *text) {
  char *end;
  double share = strtod(text, &end);
  if (end == text || *end || !(share >= 0 && share <= 1))
    refuse("--share '%s': expected a number from 0 to 1.", text);
  return share;
}

static void add_file(Options *options, const char *location) {
  if (options->b)
    refuse("unexpected argument '%s'. See --help.", location);
  *(options->a ? &options->b : &options->a) = location;
}

static void refuse_conflicts(const bool given[KEYS], Plan plan) {
  if (given[BLOSUM62] && (given[MATCH] || given[MISMATCH]))
    refuse("--blosum62 scores every pair. Leave out --match and --mismatch.");
  if (given[VARIANT] && (given[MEDIUM] || given[LARGE] || given[SHARE]))
    refuse("--variant has no thresholds. Leave out --medium, --large and --share.");
  if (given[LARGE] && given[SHARE])
    refuse("--share sets --large. Give one of them.");
  if (plan.races && !is_smart(plan))
    refuse("--variant fastest needs smart transfer. Use --mode sync, async or auto.");
}

Options parse_options(int argc, char **argv) {
  Options options = {.scoring = {.open = 5, .extend = 5},
                     .plan = {SMART_AUTO, .medium = DEFAULT_MEDIUM, .large = DEFAULT_LARGE},
                     .share = -1};
  bool given[KEYS] = {false};
  int match = 2, mismatch = 3;
  for (int key; (key = next_argument(argc, argv, KNOWN, USAGE)) != NO_MORE;) {
    switch (key) {
    case NOT_AN_OPTION: add_file(&options, optarg); break;
    case MATCH: match = (int)read_number("--match", optarg, 1, MAX_SCORE); break;
    case MISMATCH: mismatch = (int)read_number("--mismatch", optarg, 0, MAX_SCORE); break;
    case BLOSUM62: break;
    case GAP: read_gap(&options.scoring, optarg); break;
    case MODE: options.plan.mode = read_mode(optarg); break;
    case MEDIUM: options.plan.medium = read_number("--medium", optarg, 1, INT_MAX); break;
    case LARGE: options.plan.large = read_number("--large", optarg, 1, INT_MAX); break;
    case SHARE: options.share = read_share(optarg); break;
    case VARIANT: read_variant(&options.plan, optarg); break;
    case TIMINGS: options.prints_timings = true; break;
    case CHECKSUM: options.prints_checksum = true; break;
    }
    given[key] = true;
  }
  if (!options.b)
    refuse("expected two FASTA files. See --help.");
  refuse_conflicts(given, options.plan);
  if (given[BLOSUM62])
    score_by_blosum62(&options.scoring);
  else
    score_by_identity(&options.scoring, match, mismatch);
  return options;
}
