#include "options.h"

#include "../common/arguments.h"
#include "blur.h"

#include <stdbool.h>
#include <string.h>
#include <strings.h>

const char APP_NAME[] = "smooth";

static const char USAGE[] =
    "Usage: smooth IN OUT [OPTIONS]\n"
    "Replaces every pixel by the mean of the square around it.\n"
    "IN and OUT are paths or URLs that end in .png, .jpg, .jpeg or .npy.\n"
    "\n"
    "  --radius R   the square's side is 2R + 1; 0 to 127 (2)\n"
    "  --quality Q  of a JPEG output; 1 to 100 (95)\n"
    "  --help       print this\n";

static bool has_extension(const char *location, const char *extension) {
  size_t end = strstr(location, "://") ? strcspn(location, "?#") : strlen(location);
  size_t length = strlen(extension);
  return end >= length && strncasecmp(location + end - length, extension, length) == 0;
}

/* Any other name would mean raw bytes. */
static void require_image(const char *location) {
  if (!has_extension(location, ".png") && !has_extension(location, ".jpg") &&
      !has_extension(location, ".jpeg") && !has_extension(location, ".npy"))
    refuse("'%s' names no image format. Use .png, .jpg, .jpeg or .npy.", location);
}

static void add_image(Options *options, const char *location) {
  if (options->output)
    refuse("unexpected argument '%s'. See --help.", location);
  require_image(location);
  *(options->input ? &options->output : &options->input) = location;
}

Options parse_options(int argc, char **argv) {
  static const struct option known[] = {{"radius", required_argument, NULL, 'r'},
                                        {"quality", required_argument, NULL, 'q'},
                                        {"help", no_argument, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};
  Options options = {.radius = 2, .quality = 95};
  for (int key; (key = next_argument(argc, argv, known, USAGE)) != NO_MORE;) {
    switch (key) {
    case NOT_AN_OPTION: add_image(&options, optarg); break;
    case 'r': options.radius = (int)read_number("--radius", optarg, 0, MAX_RADIUS); break;
    case 'q': options.quality = (int)read_number("--quality", optarg, 1, 100); break;
    }
  }
  if (!options.output)
    refuse("expected two images, IN and OUT. See --help.");
  return options;
}
