/* A forked child shares its parent's device memory, so it must never use it. */
#include "../cases.h"
#include "../device_copy.h"
#include <sys/wait.h>

/* Has a child set the device's copy of `*p` to 2, and returns the child's exit status. */
static int offload_in_a_child(int *p) {
  int status = -1;
  if (fork() == 0) {
#pragma omp target map(always, tofrom : p[0 : 1])
    *p = 2;
    exit(*p == 2 ? 0 : 98);
  }
  CHECK(wait(&status) > 0 && WIFEXITED(status), 1);
  return WEXITSTATUS(status);
}

CASE(before_mapping) {
  int x = 1;
  CHECK(offload_in_a_child(&x), 0);
#pragma omp target map(x)
  x += 10;
  CHECK(x, 11);
}

CASE(after_mapping) {
  int x = 1;
#pragma omp target enter data map(to : x)
  CHECK(offload_in_a_child(&x), 1);
  CHECK(device_value(&x), 1);
}

CASE(to_run_a_command) {
  int x = 1;
#pragma omp target enter data map(to : x)
  if (fork() == 0) _exit(execlp("true", "true", (char *)NULL));
  if (fork() == 0) exit(0);
  for (int status; wait(&status) > 0;) CHECK(status, 0);
  CHECK(device_value(&x), 1);
}
