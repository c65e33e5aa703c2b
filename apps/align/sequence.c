#include "sequence.h"

#include "../common/fail.h"

#include <diomp.h>

Sequence load_sequence(const char *location) {
  char *letters = NULL;
  ompx_meta_t meta;
  Sequence sequence;
#pragma omp target data map(to : letters = {fasta : location, hostonly, metadata(meta)})
  {
    if (meta.records > 1)
      refuse_alone("'%s': expected one record, found %ld. Split it.", location, meta.records);
    sequence.length = (long)meta.bytes;
    sequence.codes = allocate(sequence.length, 1);
    for (long i = 0; i < sequence.length; i++) {
      if (letters[i] == '-')
        refuse_alone("'%s' has a gap at position %ld. Remove every '-'.", location, i + 1);
      sequence.codes[i] = code_of(letters[i]);
    }
  }
  return sequence;
}
