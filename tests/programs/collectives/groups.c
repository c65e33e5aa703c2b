/* Creating, splitting, merging and destroying groups, and sharing buffers through them. */
#include "suite.h"
#include <dirent.h>
#include <malloc.h>

typedef struct {
  int size;
  ompx_member_t members[MAX_MEMBERS];
} List;

static void add(List *list, int rank, int device) {
  list->members[list->size++] = (ompx_member_t){rank, device};
}

/* Whole ranks from `first`, in steps of `step`, for as long as they exist. */
static List every(int step, int first) {
  List list = {0};
  for (int rank = first; rank >= 0 && rank < RANKS; rank += step) add(&list, rank, OMPX_NO_DEVICE);
  return list;
}

static int contains(const List *list, ompx_member_t member) {
  for (int i = 0; i < list->size; i++)
    if (list->members[i].rank == member.rank && list->members[i].device == member.device) return 1;
  return 0;
}

static List joined(List a, List b) {
  for (int i = 0; i < b.size; i++)
    if (!contains(&a, b.members[i])) a.members[a.size++] = b.members[i];
  return a;
}

static ompx_group_t *create(List list) {
  int ranks[MAX_MEMBERS];
  ompx_group_t *group = OMPX_WORLD;
  if (list.size == 0) return NULL;
  for (int i = 0; i < list.size; i++) ranks[i] = list.members[i].rank;
  if (list.members[0].device == OMPX_NO_DEVICE) OK(ompx_group_create(&group, ranks, list.size));
  else OK(ompx_group_create_devices(&group, list.members, list.size));
  return group;
}

static void destroy(ompx_group_t *group) {
  if (group) OK(ompx_group_destroy(group));
}

/* The group has these members by its queries, and by what a collective gathers. It is null on
 * other ranks. */
static void expect_members(ompx_group_t *group, List list) {
  ompx_member_t member, gathered[DEVICES][MAX_MEMBERS];
  void *srcs[DEVICES], *dsts[DEVICES];
  int locals = 0;
  for (int i = 0; i < list.size; i++) {
    if (list.members[i].rank != RANK) continue;
    CHECK(group != NULL, 1);
    if (locals == 0) CHECK(ompx_group_rank(group), i);
    CHECK(ompx_group_local_rank(group, locals), i);
    srcs[locals] = &list.members[i];
    dsts[locals] = gathered[locals];
    locals++;
  }
  CHECK(group != NULL, locals > 0);
  if (!group) return;
  CHECK(ompx_group_size(group), list.size);
  CHECK(ompx_group_local_size(group), locals);
  for (int i = 0; i < list.size; i++) {
    OK(ompx_group_member(group, i, &member));
    CHECK(member.rank, list.members[i].rank);
    CHECK(member.device, list.members[i].device);
  }
  OK(ompx_allgather_multi(srcs, dsts, sizeof member, group));
  for (int i = 0; i < locals; i++)
    CHECK(memcmp(dsts[i], list.members, list.size * sizeof member), 0);
}

static void expect_and_destroy(ompx_group_t *group, List list) {
  expect_members(group, list);
  destroy(group);
}

CASE(the_world_is_every_rank) { expect_members(OMPX_WORLD, every(1, 0)); }

CASE(a_group_keeps_the_order_of_its_list) {
  List lists[] = {every(1, 0), every(-1, LAST), every(2, 0), every(-2, LAST), every(1, LAST)};
  ompx_group_t *groups[LENGTH(lists)];
  for (int i = 0; i < LENGTH(lists); i++) groups[i] = create(lists[i]);
  for (int i = LENGTH(lists); i--;) expect_and_destroy(groups[i], lists[i]);
}

CASE(other_ranks_need_not_call_and_do_not_wait) {
  uint64_t *returned = ompx_alloc(sizeof *returned);
  List even = every(2, 0);
  if (RANK == 1) {
    CHECK(create(even) == NULL, 1);
    raise_flag(0, returned);
  } else if (RANK % 2 == 0) {
    if (RANK == 0 && RANKS > 1) await_flag(returned, 1);
    expect_and_destroy(create(even), even);
  }
  OK(ompx_free(returned));
}

CASE(the_same_list_twice_gives_two_groups) {
  ompx_group_t *groups[] = {reversed_world(), reversed_world()};
  int sums[] = {1, 100};
  ompx_request_t requests[2];
  CHECK(groups[0] != groups[1], 1);
  for (int i = 0; i < 2; i++) {
    int g = (i + RANK) % 2;
    OK(ompx_allreduce_nb(&sums[g], &sums[g], 1, OMPX_INT32, OMPX_SUM, groups[g], &requests[g]));
  }
  OK(ompx_wait_all(requests, 2));
  CHECK(sums[0], RANKS);
  CHECK(sums[1], 100 * RANKS);
  destroy(groups[0]);
  expect_and_destroy(groups[1], every(-1, LAST));
}

CASE(a_pair_for_every_two_ranks) {
  for (int a = 0; a < RANKS; a++)
    for (int b = 0; b < a; b++) {
      List pair = joined(every(RANKS, a), every(RANKS, b));
      if (RANK == a || RANK == b) expect_and_destroy(create(pair), pair);
    }
}

/* Rank r has r % 4 + 1 devices, which are not next to each other in the list. */
static List uneven_devices(void) {
  List list = {0};
  for (int device = DEVICES; device--;)
    for (int rank = 0; rank < RANKS; rank++)
      if (device <= rank % DEVICES) add(&list, rank, device);
  return list;
}

CASE(devices_as_members) {
  List one_rank = {3, {{LAST, 2}, {LAST, 0}, {LAST, 3}}};
  expect_and_destroy(create(one_rank), one_rank);
  expect_and_destroy(create(uneven_devices()), uneven_devices());
}

CASE(a_split_orders_by_key_and_then_as_the_parent) {
  ompx_group_t *parent = reversed_world(), *group;
  OK(ompx_group_split(&group, parent, RANK % 2 * INT32_MAX, RANK - 100));
  expect_and_destroy(group, every(2, RANK % 2));
  OK(ompx_group_split(&group, parent, (LAST - RANK) % 3, 7));
  expect_and_destroy(group, every(-3, LAST - (LAST - RANK) % 3));
  OK(ompx_group_split(&group, OMPX_WORLD, 0, RANK % 2 ? INT32_MIN : INT32_MAX));
  expect_and_destroy(group, joined(every(2, 1), every(2, 0)));
  OK(ompx_group_split(&group, OMPX_WORLD, RANK, 0));
  expect_and_destroy(group, every(RANKS, RANK));
  destroy(parent);
}

CASE(no_color_joins_no_group) {
  ompx_group_t *group = OMPX_WORLD;
  OK(ompx_group_split(&group, OMPX_WORLD, RANK == 0 ? OMPX_NO_COLOR : 5, 0));
  expect_and_destroy(group, every(1, 1));
  group = OMPX_WORLD;
  OK(ompx_group_split(&group, OMPX_WORLD, OMPX_NO_COLOR, 0));
  CHECK(group == NULL, 1);
}

CASE(a_group_outlives_its_parent) {
  ompx_group_t *group = create(every(1, 0)), *half;
  for (int step = 1; step <= 4; step *= 2) {
    OK(ompx_group_split(&half, group, ompx_group_rank(group) % 2, 0));
    destroy(group);
    expect_members(group = half, every(2 * step, RANK % (2 * step)));
  }
  destroy(group);
}

CASE(a_ranks_devices_split_together) {
  List all = uneven_devices(), mine = {0};
  ompx_group_t *parent = create(all), *group;
  for (int i = 0; i < all.size; i++)
    if (all.members[i].rank % 2 == RANK % 2) mine.members[mine.size++] = all.members[i];
  OK(ompx_group_split(&group, parent, RANK % 2, 0));
  expect_and_destroy(group, mine);
  destroy(parent);
}

CASE(a_ranks_devices_split_apart) {
  ompx_group_t *parent = first_devices(DEVICES), *groups[DEVICES];
  int colors[DEVICES] = {8, OMPX_NO_COLOR, 3, 8}, keys[DEVICES] = {1, 0, -RANK, 0};
  OK(ompx_group_split_multi(groups, parent, colors, keys));
  CHECK(groups[0] == groups[3] && groups[1] == NULL, 1);
  List eight = {0}, three = {0};
  for (int i = 0; i < 2 * RANKS; i++) add(&eight, i % RANKS, i < RANKS ? 3 : 0);
  for (int i = 0; i < RANKS; i++) add(&three, LAST - i, 2);
  expect_and_destroy(groups[0], eight);
  expect_and_destroy(groups[2], three);
  destroy(parent);
}

static void expect_merge(ompx_group_t *parent, List first, List second) {
  ompx_group_t *a = create(first), *b = create(second), *merged = OMPX_WORLD;
  OK(ompx_group_merge(&merged, parent, a, b));
  expect_and_destroy(a, first);
  expect_and_destroy(merged, joined(first, second));
  expect_and_destroy(b, second);
}

CASE(a_merge_has_the_first_group_and_then_the_rest) {
  ompx_group_t *parent = reversed_world(), *merged;
  List none = {0}, devices = {2, {{LAST, 3}, {0, 0}}};
  expect_merge(OMPX_WORLD, every(2, 1), every(2, 0));
  expect_merge(parent, every(-3, LAST), every(2, 0));
  expect_merge(parent, every(2, 0), every(2, 0));
  expect_merge(OMPX_WORLD, none, every(-2, LAST));
  expect_merge(OMPX_WORLD, none, none);
  expect_merge(parent, devices, uneven_devices());
  OK(ompx_group_merge(&merged, OMPX_WORLD, parent, OMPX_WORLD));
  expect_and_destroy(merged, every(-1, LAST));
  destroy(parent);
}

/* The order among the parts is the runtime's choice, and the same on every rank. */
CASE(a_merge_undoes_a_split) {
  ompx_group_t *part, *merged;
  OK(ompx_group_split(&part, OMPX_WORLD, RANK % 3, 0));
  OK(ompx_group_merge(&merged, OMPX_WORLD, part, NULL));
  List list = {ompx_group_size(merged), {{0, 0}}};
  CHECK(list.size, RANKS);
  for (int i = 0; i < RANKS; i++) OK(ompx_group_member(merged, i, &list.members[i]));
  CHECK(joined(list, every(1, 0)).size, RANKS);
  expect_and_destroy(merged, list);
  destroy(part);
}

static int *device_int(int value) {
  int *p = omp_target_alloc(sizeof *p, 0);
  CHECK(omp_target_memcpy(p, &value, sizeof value, 0, 0, 0, HOST), 0);
  return p;
}

static int value_at(int rank, int *p) {
  int value = -1;
  OK(ompx_get(&value, rank, p, sizeof value));
  OK(ompx_fence());
  return value;
}

/* Every rank shares `both` with the world. The even ranks then share again among themselves, where
 * rank 0 offers the same buffer and the others a new one. */
CASE(the_latest_share_with_a_peer_decides) {
  int *both = device_int(100 + RANK), *later = device_int(200 + RANK);
  ompx_group_t *world = reversed_world(), *even = create(every(2, 0));
  OK(ompx_share(both, world));
  if (even) OK(ompx_share(RANK == 0 ? both : later, even));
  destroy(even);
  destroy(world);
  barrier();
  for (int peer = 1; peer < RANKS; peer++) {
    if (RANK == 0) CHECK(value_at(peer, both), peer % 2 ? 100 + peer : 200 + peer);
    else CHECK(value_at(peer, both), 100 + peer);
  }
  if (RANK > 0) CHECK(value_at(0, RANK % 2 ? both : later), 100);
  barrier();
  omp_target_free(both, 0);
  omp_target_free(later, 0);
}

CASE(sharing_through_a_group_of_devices) {
  int *unrelated = RANK % 2 ? device_int(0) : NULL, *p = device_int(300 + RANK);
  ompx_group_t *group = first_devices(2);
  OK(ompx_share(p, group));
  CHECK(value_at(NEXT, p), 300 + NEXT);
  OK(ompx_barrier(group));
  destroy(group);
  omp_target_free(p, 0);
  omp_target_free(unrelated, 0);
}

/* Private resident pages are not among them: libfabric touches its fixed ring of completions
 * bit by bit, and any other growth of those shows in the heap or the address space. */
enum { DESCRIPTORS, ADDRESS_SPACE, SHARED_PAGES, HEAP, MEASURES };

static void measure_use(long use[MEASURES]) {
  DIR *descriptors = opendir("/proc/self/fd");
  for (use[DESCRIPTORS] = 0; readdir(descriptors);) use[DESCRIPTORS]++;
  closedir(descriptors);
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(fscanf(statm, "%ld %*d %ld", &use[ADDRESS_SPACE], &use[SHARED_PAGES]), 2);
  fclose(statm);
  use[ADDRESS_SPACE] *= sysconf(_SC_PAGESIZE);
  use[SHARED_PAGES] *= sysconf(_SC_PAGESIZE);
  struct mallinfo2 heap = mallinfo2();
  use[HEAP] = (long)(heap.uordblks + heap.hblkhd);
}

static void use_two_groups(void) {
  static char data[20 * KIB];
  ompx_group_t *whole = reversed_world(), *half;
  OK(ompx_group_split(&half, whole, RANK % 2, 0));
  OK(ompx_bcast(data, sizeof data, 0, half));
  destroy(whole);
  destroy(half);
}

/* Pools and connections grow now and then. A leak grows in every batch. */
CASE(destroyed_groups_leave_nothing) {
  enum { BATCHES = 4, ROUNDS = 25 };
  long before[MEASURES], after[MEASURES], least[MEASURES];
  for (int batch = 0; batch < BATCHES; batch++) {
    measure_use(before);
    for (int round = 0; round < ROUNDS; round++) use_two_groups();
    barrier();
    measure_use(after);
    for (int i = 0; i < MEASURES; i++)
      if (batch == 0 || after[i] - before[i] < least[i]) least[i] = after[i] - before[i];
  }
  CHECK(least[DESCRIPTORS] > 0 ? least[DESCRIPTORS] : 0, 0);
  CHECK(least[ADDRESS_SPACE] > 0 ? least[ADDRESS_SPACE] : 0, 0);
  CHECK(least[SHARED_PAGES] > ROUNDS * 1024 ? least[SHARED_PAGES] : 0, 0);
  CHECK(least[HEAP] > ROUNDS * 16 ? least[HEAP] : 0, 0);
}
