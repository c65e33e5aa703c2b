/* `requires unified_shared_memory`. */
#pragma omp requires unified_shared_memory
#include "../cases.h"

#pragma omp begin declare target
int counter = 5;
#pragma omp end declare target

int linked = 6;
#pragma omp declare target link(linked)

CASE(maps_make_no_copy) {
  int a[4] = {1}, on_host = 1;
#pragma omp target data map(to : a)
  {
    a[0] = 2;
#pragma omp target map(to : a) map(from : on_host)
    a[0] *= 10, on_host = omp_is_initial_device();
    EXPECT(a[0], 20);
  }
  EXPECT(on_host, 0);
}

CASE(pointers_need_no_map) {
  int x = 1, *p = &x, **indirect = &p;
#pragma omp target
  **indirect = 2;
  EXPECT(x, 2);
  /* Stock LLVM 19 turns it into null. */
#pragma omp target data use_device_ptr(p)
  CHECK_UNLESS_STOCK(p == &x, 1);
}

CASE(member_pointers_stay_host_pointers) {
  int a[4] = {1};
  struct {
    int *data;
  } s = {a};
#pragma omp target map(to : s, s.data[0 : 4])
  s.data[0]++;
  EXPECT(a[0], 2);
  EXPECT(s.data == a, 1);
}

CASE(close_makes_a_copy) {
  int a[4] = {1};
#pragma omp target data map(close, tofrom : a)
  {
#pragma omp target
    a[0]++;
    EXPECT(a[0], 1);
  }
  EXPECT(a[0], 2);
}

CASE(firstprivate_makes_a_copy) {
  int a[4] = {1}, seen = 0;
#pragma omp target firstprivate(a) map(from : seen)
  seen = ++a[0];
  EXPECT(seen, 2);
  EXPECT(a[0], 1);
}

CASE(declare_target_variables_are_shared) {
  counter = 10;
  linked = 20;
#pragma omp target
  counter += linked++;
  EXPECT(counter, 30);
  EXPECT(linked, 21);
}
