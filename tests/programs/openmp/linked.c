/* A program linked against library.c. */
#include "../cases.h"
#include "../device_copy.h"

int library_increment(int *a, int count);
int library_fetch_calls(void);

CASE(program_and_library_share_one_table) {
  int a[4] = {1};
#pragma omp target data map(tofrom : a)
  {
    EXPECT(library_increment(a, 4), 1);
    EXPECT(library_increment(a, 4), 2);
    EXPECT(a[0], 1);
    EXPECT(device_value(a), 3);
  }
  EXPECT(a[0], 3);
  EXPECT(library_fetch_calls(), 2);
}
