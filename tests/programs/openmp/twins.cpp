/* Kernels of the same name in several binaries. The arguments are three builds of the library. */
#include "twin.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

static void *open_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  return library;
}

static void print_value(void *library) {
  printf("%d ", reinterpret_cast<int (*)()>(dlsym(library, "value"))());
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  for (int round = 0; round < 2; round++) {
    printf("%d ", count<int>());
    void *library = open_library(argv[1]);
    printf("%d ", count<int>());
    dlclose(library);
  }
  printf("%d | ", count<int>());

  void *libraries[] = {open_library(argv[1]), open_library(argv[2]), nullptr};
  print_value(libraries[0]);
  print_value(libraries[1]);
  libraries[2] = open_library(argv[3]);
  for (void *library : libraries) print_value(library);
}
