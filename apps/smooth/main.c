/* Smooths an image. The map clauses do all the reading, allocating and writing. See README.md. */
#include "../common/fail.h"
#include "blur.h"
#include "options.h"

#include <diomp.h>

static Shape shape_of(const ompx_meta_t *meta, const char *path) {
  if (meta->width < 1 || meta->height < 1 || meta->channels < 1 || meta->channels > MAX_CHANNELS)
    refuse_alone("'%s' is not an image. Give a .png, a .jpg, or a .npy of shape "
                 "(height, width) or (height, width, 1 to 4).",
                 path);
  return (Shape){meta->width, meta->height, (int)meta->channels};
}

int main(int argc, char **argv) {
  Options options = parse_options(argc, argv);
  unsigned char *in, *out;
  ompx_meta_t meta_in, meta_out = {0}; /* zero, so the output takes the input's shape */

#pragma omp target data map(to : in = {options.input, metadata(host : meta_in)})                   \
    map(from : out = {options.output, metadata(host : meta_out)})
  {
    blur(out, in, shape_of(&meta_in, options.input), options.radius);
    meta_out.quality = options.quality;
  }
  return 0;
}
