/* `declare target` variables and functions. */
#include "../cases.h"
#include "../device_copy.h"

#pragma omp begin declare target
int counter = 5;
int table[4] = {1, 2, 3, 4};
int *cursor;
static int hidden = 9;
static int next(void) { return ++counter; }
#pragma omp end declare target

int linked[4] = {1, 2, 3, 4};
#pragma omp declare target link(linked)

#pragma omp begin declare target
static int linked_sum(void) { return linked[1] + linked[2]; }
#pragma omp end declare target

CASE(the_device_has_its_own_initialized_copy) {
  int seen = 0;
  counter = hidden = 100;
#pragma omp target map(from : seen)
  seen = next() + hidden++;
  EXPECT(seen, 15);
  EXPECT(counter, 100);
  EXPECT(device_value(&counter), 6);
  EXPECT(device_value(&table[2]), 3);
}

CASE(update_and_always_move_it) {
  table[1] = 20;
#pragma omp target update to(table[1 : 1])
#pragma omp target map(tofrom : table)
  table[2] += table[1];
  EXPECT(table[2], 3);
#pragma omp target update from(table)
  EXPECT(table[2], 23);
  counter = 50;
#pragma omp target map(always, tofrom : counter)
  next();
  EXPECT(counter, 51);
}

CASE(it_is_never_unmapped) {
  counter = 100;
#pragma omp target exit data map(from : counter)
#pragma omp target exit data map(delete : counter)
  EXPECT(counter, 100);
  EXPECT(device_value(&counter), 5);
}

CASE(each_device_has_a_copy) {
#pragma omp target device(1)
  next();
  /* Stock LLVM 19 does not know the variable on a device that has run nothing yet. */
  CHECK_UNLESS_STOCK(value_on(0, &counter), 5);
  EXPECT(value_on(1, &counter), 6);
}

CASE(a_global_pointer_is_attached) {
  int a[4] = {1, 2, 3, 4};
  cursor = a;
#pragma omp target enter data map(to : cursor[0 : 4])
#pragma omp target
  cursor[1] = 20;
  EXPECT(a[1], 2);
#pragma omp target exit data map(from : cursor[0 : 4])
  EXPECT(a[1], 20);
  EXPECT(cursor == a, 1);
}

CASE(link_variables_exist_only_while_mapped) {
  int sum = 0;
  EXPECT(present(linked), 0);
  for (int round = 0; round < 2; round++) {
#pragma omp target map(tofrom : linked) map(from : sum)
    linked[1] = sum = linked_sum();
    EXPECT(sum, 5 + 3 * round);
    EXPECT(linked[1], sum);
    EXPECT(present(linked), 0);
  }
#pragma omp target data map(to : linked)
  {
    linked[2] = 1000;
#pragma omp target map(from : sum)
    sum = linked_sum();
  }
  EXPECT(sum, 11);
}

int read_counter(void) { return counter; }
#pragma omp declare target to(read_counter) indirect

CASE(an_indirect_function_has_a_device_version) {
  int (*function)(void) = NULL, seen = 0;
  counter = 100;
#pragma omp target map(from : function)
  function = read_counter;
#pragma omp target map(from : seen) map(to : function)
  seen = function();
  EXPECT(seen, 5);
  EXPECT(read_counter(), 100);
}
