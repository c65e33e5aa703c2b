#ifndef MEMORY_USE_H
#define MEMORY_USE_H

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline long status_kib(const char *field) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  while (fgets(line, sizeof line, status))
    if (strncmp(line, field, strlen(field)) == 0) {
      fclose(status);
      return atol(line + strlen(field) + 1);
    }
  abort();
}

static inline long heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
}

#endif
