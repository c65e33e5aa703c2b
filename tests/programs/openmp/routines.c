/* The omp_target_* routines, several devices and the initial device. */
#include "../cases.h"
#include "../device_copy.h"

#define HOST omp_get_initial_device()

CASE(device_numbers) {
  EXPECT(omp_get_num_devices(), 4);
  EXPECT(HOST, omp_get_num_devices());
  EXPECT(omp_get_device_num(), HOST);
  EXPECT(omp_get_default_device(), 0);
}

CASE(alloc_memcpy_and_free) {
  int in[8], out[8] = {0};
  fill(in, 8, 1);
  int *first = omp_target_alloc(sizeof in, 0), *second = omp_target_alloc(sizeof in, 1);
  EXPECT(omp_target_memcpy(first, in, sizeof in, 0, 0, 0, HOST), 0);
#pragma omp target is_device_ptr(first)
  first[3] = 40;
  EXPECT(omp_target_memcpy(second, first, 12, 4, 8, 1, 0), 0);
  EXPECT(omp_target_memcpy(second, second, 4, 16, 4, 1, 1), 0);
  EXPECT(omp_target_memcpy(out, second, 16, 8, 4, HOST, 1), 0);
  int expected[8] = {0, 0, 3, 40, 5, 3, 0, 0};
  for (int i = 0; i < 8; i++) EXPECT(out[i], expected[i]);
  omp_target_free(first, 0);
  omp_target_free(second, 1);
  omp_target_free(NULL, 0);
  EXPECT(omp_target_alloc(0, 0) == NULL, 1);
}

CASE(routines_on_the_initial_device) {
  int in[4] = {1, 2, 3, 4}, *p = omp_target_alloc(sizeof in, HOST);
  EXPECT(omp_target_memcpy(p, in, sizeof in, 0, 0, HOST, HOST), 0);
  EXPECT(p[3], 4);
  EXPECT(omp_target_is_present(in, HOST) != 0, 1);
  EXPECT(omp_get_mapped_ptr(in, HOST) == in, 1);
  omp_target_free(p, HOST);
}

CASE(mapped_pointers) {
  int a[8] = {0};
  EXPECT(omp_get_mapped_ptr(a, 0) == NULL, 1);
  EXPECT(omp_get_mapped_ptr(NULL, 0) == NULL, 1);
#pragma omp target data map(to : a[2 : 4])
  {
    EXPECT((int *)omp_get_mapped_ptr(&a[5], 0) - (int *)omp_get_mapped_ptr(&a[2], 0), 3);
    EXPECT(omp_get_mapped_ptr(&a[1], 0) == NULL, 1);
    EXPECT(omp_get_mapped_ptr(&a[2], 1) == NULL, 1);
  }
}

CASE(memcpy_from_a_base_before_its_section) {
  int a[110] = {0}, *p = a, value = 7;
#pragma omp target data map(tofrom : p[100 : 10]) use_device_ptr(p)
  EXPECT(omp_target_memcpy(p, &value, sizeof value, 103 * sizeof value, 0, 0, HOST), 0);
  EXPECT(a[103], 7);
}

CASE(associate_and_disassociate) {
  int a[4] = {1, 2, 3, 4}, seen = 0, *memory = omp_target_alloc(2 * sizeof a, 0);
  EXPECT(omp_target_associate_ptr(a, memory, sizeof a, sizeof a, 0), 0);
  EXPECT(omp_target_associate_ptr(a, memory, sizeof a, sizeof a, 0), 0);
  EXPECT(omp_get_mapped_ptr(a, 0) == memory + 4, 1);
#pragma omp target update to(a)
#pragma omp target map(tofrom : a)
  a[1] = 20;
#pragma omp target exit data map(delete : a)
  EXPECT(a[1], 2);
  EXPECT(present(a), 1);
  EXPECT(omp_target_disassociate_ptr(a, 0), 0);
  EXPECT(present(a), 0);
  omp_target_memcpy(&seen, memory, sizeof seen, 0, 5 * sizeof seen, HOST, 0);
  EXPECT(seen, 20);
  omp_target_free(memory, 0);
}

static void copy_a_box_there_and_back(int async) {
  int in[3][4][5], out[2][3][4] = {{{0}}}, *memory = omp_target_alloc(sizeof in, 0);
  size_t volume[] = {2, 2, 3}, in_shape[] = {3, 4, 5}, out_shape[] = {2, 3, 4};
  size_t from[] = {1, 2, 1}, via[] = {0, 1, 2}, to[] = {0, 1, 1};
  fill(&in[0][0][0], 60, 1);
  EXPECT(omp_target_memcpy_rect(memory, in, 4, 3, volume, via, from, in_shape, in_shape, 0, HOST),
         0);
  if (async) {
    EXPECT(omp_target_memcpy_rect_async(out, memory, 4, 3, volume, to, via, out_shape, in_shape,
                                        HOST, 0, 0, NULL),
           0);
#pragma omp taskwait
  } else {
    EXPECT(omp_target_memcpy_rect(out, memory, 4, 3, volume, to, via, out_shape, in_shape, HOST, 0),
           0);
  }
  for (int x = 0; x < 2; x++)
    for (int y = 0; y < 3; y++)
      for (int z = 0; z < 4; z++) CHECK(out[x][y][z], y && z ? in[x + 1][y + 1][z] : 0);
  omp_target_free(memory, 0);
}

CASE(memcpy_rect) {
  EXPECT(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, HOST) >= 3, 1);
  copy_a_box_there_and_back(0);
}

CASE(memcpy_rect_async) { copy_a_box_there_and_back(1); }

CASE(memcpy_async_obeys_its_dependences) {
  int in[4] = {0}, out[4] = {0}, *memory = omp_target_alloc(sizeof in, 0);
  omp_depend_t order;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp depobj(order) depend(inout : in)
#pragma omp task depend(out : in)
    {
      usleep(30000);
      fill(in, 4, 1);
    }
    EXPECT(omp_target_memcpy_async(memory, in, sizeof in, 0, 0, 0, HOST, 1, &order), 0);
    EXPECT(omp_target_memcpy_async(out, memory, sizeof in, 0, 0, HOST, 0, 1, &order), 0);
#pragma omp taskwait
#pragma omp depobj(order) destroy
  }
  EXPECT(mismatches(out, 4, 1), 0);
  omp_target_free(memory, 0);
}

CASE(memset) {
  unsigned char out[8], *memory = omp_target_alloc(8, 0);
  EXPECT(omp_target_memset(memory, 1, 8, 0) == memory, 1);
  omp_target_memset(memory + 2, 7, 3, 0);
  omp_target_memcpy(out, memory, 8, 0, 0, HOST, 0);
  for (int i = 0; i < 8; i++) EXPECT(out[i], i >= 2 && i < 5 ? 7 : 1);
  omp_target_free(memory, 0);
}

#ifndef STOCK
/* LLVM 19's library lacks this routine. */
CASE(is_accessible) {
  int x = 0;
  EXPECT(omp_target_is_accessible(&x, sizeof x, HOST) != 0, 1);
}

/* omp.h does not declare it. */
void *omp_target_memset_async(void *, int, size_t, int, int, omp_depend_t *);

CASE(memset_async) {
  int out = 0, *memory = omp_target_alloc(sizeof out, 0);
  omp_target_memset_async(memory, 1, sizeof out, 0, 0, NULL);
#pragma omp taskwait
  omp_target_memcpy(&out, memory, sizeof out, 0, 0, HOST, 0);
  EXPECT(out, 0x01010101);
}
#endif

CASE(devices_have_separate_tables) {
  int x = 0, devices = omp_get_num_devices();
  for (int device = 0; device < devices; device++) {
    x = 10 * device;
#pragma omp target enter data map(to : x) device(device)
#pragma omp target map(x) device(device)
    x++;
  }
#pragma omp target exit data map(delete : x) device(1)
  for (int device = 0; device < devices; device++)
    EXPECT(value_on(device, &x), device == 1 ? ABSENT : 10 * device + 1);
}

CASE(the_default_device_can_change) {
  int x = 7;
  omp_set_default_device(2);
#pragma omp target enter data map(to : x)
  EXPECT(value_on(0, &x), ABSENT);
  EXPECT(value_on(2, &x), 7);
}

#ifndef STOCK /* which ends a region on the new default device */
static void count_on_each_device_from(int device, int *counts) {
  int *count = counts + device;
  omp_set_default_device(device);
#pragma omp target data map(count[0 : 1])
  {
#pragma omp target
    *count += 1 + device;
    if (device < HOST) count_on_each_device_from(device + 1, counts);
  }
}

CASE(a_data_region_ends_on_the_device_where_it_began) {
  int counts[65] = {0};
  count_on_each_device_from(0, counts);
  for (int device = 0; device <= HOST; device++) {
    EXPECT(counts[device], 1 + device);
    if (device < HOST) EXPECT(value_on(device, &counts[device]), ABSENT);
  }
}

CASE(a_data_region_leaves_another_devices_copy_alone) {
  int x = 1;
#pragma omp target enter data map(to : x) device(0)
#pragma omp target enter data map(to : x) device(1)
  int first[] = {0, HOST};
  for (int i = 0; i < 2; i++) {
    omp_set_default_device(first[i]);
#pragma omp target data map(present, tofrom : x)
    omp_set_default_device(1);
    EXPECT(value_on(1, &x), 1);
  }
#pragma omp target exit data map(release : x) device(0)
  EXPECT(value_on(0, &x), ABSENT);
}
#endif

/* Their arrays have the same place on the stack, and the same map types. */
static void take(int *x) {
#pragma omp target enter data map(alloc : x[0 : 1])
}

static void give(int *x) {
#pragma omp target exit data map(release : x[0 : 1])
}

/* These have one position, and the same map type for the struct as a whole. */
static struct {
  int a, b;
} pair;
#define MOVES                                                                                      \
  __attribute__((overloadable, noinline)) static void move(char in) {                              \
    (void)in;                                                                                      \
    _Pragma("omp target enter data map(to : pair.a, pair.b)")                                      \
  }                                                                                                \
  __attribute__((overloadable, noinline)) static void move(int out) {                              \
    (void)out;                                                                                     \
    _Pragma("omp target exit data map(from : pair.a, pair.b)")                                     \
  }
MOVES

CASE(standalone_directives_follow_the_default_device) {
  int x;
  for (int device = 0; device < 2; device++) omp_set_default_device(device), take(&x);
  omp_set_default_device(0), give(&x);
  EXPECT(omp_target_is_present(&x, 0), 0);
  EXPECT(omp_target_is_present(&x, 1), 1);

  for (int device = 0; device < 2; device++)
    pair.a = 10 + device, omp_set_default_device(device), move((char)0);
  omp_set_default_device(0), move(0);
  EXPECT(pair.a, 10);
}

CASE(the_initial_device_uses_host_memory) {
  int x = 1, on_host = 0;
#pragma omp target enter data map(to : x) device(HOST)
#pragma omp target map(to : x) map(from : on_host) device(HOST)
  x++, on_host = omp_is_initial_device();
#pragma omp target update from(x) device(HOST)
  EXPECT(x, 2);
  EXPECT(on_host, 1);
  EXPECT(present(&x), 0);
}

CASE(a_false_if_clause_stays_on_the_host) {
  volatile int offload = 0;
  int x = 1;
#pragma omp target enter data map(to : x) if (offload)
  EXPECT(present(&x), 0);
#pragma omp target data map(to : x)
  {
#pragma omp target map(x) if (offload)
    x = 2;
    EXPECT(x, 2);
    EXPECT(device_value(&x), 1);
  }
}

CASE(offloading_follows_the_environment) {
  const char *policy = getenv("OMP_TARGET_OFFLOAD");
  int disabled = policy && strcmp(policy, "disabled") == 0, x = 1, on_host = -1;
#pragma omp target data map(to : x)
  {
#pragma omp target map(x) map(from : on_host)
    x++, on_host = omp_is_initial_device();
  }
  EXPECT(on_host, disabled);
  EXPECT(x, 1 + disabled);
  /* The LLVM versions disagree on this, so it is only compared with stock. */
  printf("%d devices\n", omp_get_num_devices());
}
