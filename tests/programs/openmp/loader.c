/* Loads library.c, whose path is the argument. Also built without offloading. */
#include "../cases.h"
#include <dlfcn.h>

static void load_use_and_close(int *a) {
  /* dlclose need not unload a library, and with LLVM 19 it does not. Then its count goes on. */
  static int calls;
  void *resident = dlopen(case_argument, RTLD_NOW | RTLD_NOLOAD);
  if (resident)
    dlclose(resident);
  else
    calls = 0;

  remove_stock_images(); /* now, because the load may end the process */
  void *library = dlopen(case_argument, RTLD_NOW);
  if (!library) fprintf(stderr, "%s\n", dlerror());
  CHECK(library != NULL, 1);
  int (*increment)(int *, int) = (int (*)(int *, int))dlsym(library, "library_increment");
  int (*fetch_calls)(void) = (int (*)(void))dlsym(library, "library_fetch_calls");
  EXPECT(increment(a, 4), calls + 1);
  EXPECT(increment(a, 4), calls + 2);
  calls += 2;
  EXPECT(fetch_calls(), calls);
  remove_stock_images();
  EXPECT(dlclose(library), 0);
}

CASE(load_once) {
  int a[4] = {0};
  load_use_and_close(a);
  EXPECT(a[0], 2);
}

/* Stock LLVM 19 unloads the library but keeps pointers into it. */
#if !defined(STOCK) || __clang_major__ > 19
CASE(load_again) {
  int a[4] = {0};
  for (int round = 0; round < 3; round++) load_use_and_close(a);
  EXPECT(a[0], 6);
}
#endif

#ifdef _OPENMP
CASE(mappings_outlive_the_library) {
  int a[4] = {0};
#pragma omp target data map(tofrom : a)
  {
    load_use_and_close(a);
    EXPECT(a[0], 0);
#pragma omp target
    a[0] *= 10;
  }
  EXPECT(a[0], 20);
}
#endif
