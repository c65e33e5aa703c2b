/* Refused calls in the error-code mode: the code, and that the group still works. */
#include "calls.h"

enum { ROOM = 1 << 20 };

static void return_codes(void) { OK(ompx_set_error_mode(OMPX_ERRORS_RETURN)); }

static void expect_usable(ompx_group_t *group) {
  int sum = 1;
  OK(ompx_allreduce(&sum, &sum, 1, OMPX_INT32, OMPX_SUM, group));
  CHECK(sum, ompx_group_size(group));
}

typedef struct {
  Call call;
  char *src, *dst;
} Arguments;

typedef enum {
  NULL_SRC,
  NULL_DST,
  NEGATIVE_ROOT,
  ROOT_PAST_THE_END,
  BAD_TYPE,
  BAD_OP,
  TYPE_AND_OP_SWAPPED,
  BITWISE_ON_FLOATS,
  OVERFLOWING_COUNT,
  SRC_PAST_THE_END,
  DST_PAST_THE_END,
  OVERLAP,
  MISTAKES
} Mistake;

/* Spoils the root's arguments, and says whether this collective has that mistake to make. Both
 * buffers are global, and have ROOM bytes. */
static int spoil(Arguments *a, Mistake mistake) {
  Collective c = a->call.collective;
  size_t block = a->call.count * TYPES[a->call.type].size;
  int has_root = c == BCAST || c == REDUCE || c == GATHER || c == SCATTER;
  size_t src_bytes = has_a_src_block_for_each(c) ? RANKS * block : block;
  size_t dst_bytes = has_a_dst_block_for_each(c) ? RANKS * block : block;
  switch (mistake) {
  case NULL_SRC: return a->src = NULL, c != BCAST;
  case NULL_DST: return a->dst = NULL, 1;
  case NEGATIVE_ROOT: return a->call.root = -1, has_root;
  case ROOT_PAST_THE_END: return a->call.root = RANKS, has_root;
  case BAD_TYPE: return a->call.type = OMPX_DOUBLE + 1, reduces(c);
  case BAD_OP: return a->call.op = OMPX_BXOR + 1, reduces(c);
  case TYPE_AND_OP_SWAPPED:
    a->call.type = (ompx_type_t)OMPX_SUM;
    return a->call.op = (ompx_op_t)OMPX_FLOAT, reduces(c);
  case BITWISE_ON_FLOATS: return a->call.op = OMPX_BXOR, reduces(c);
  /* For a reduction, the number of bytes wraps round to the right one. */
  case OVERFLOWING_COUNT: return a->call.count += (size_t)1 << (reduces(c) ? 62 : 63), 1;
  case SRC_PAST_THE_END: return a->src += ROOM - src_bytes + 4, c != BCAST;
  case DST_PAST_THE_END: return a->dst += ROOM - dst_bytes + 4, 1;
  default: return a->dst = a->src + 4, c != BCAST;
  }
}

static int is_the_right_code(Mistake mistake, int code) {
  if (mistake == OVERFLOWING_COUNT) return code == OMPX_ERR_ARGUMENT || code == OMPX_ERR_RANGE;
  int is_range = mistake == SRC_PAST_THE_END || mistake == DST_PAST_THE_END;
  return code == (is_range ? OMPX_ERR_RANGE : OMPX_ERR_ARGUMENT);
}

static void expect_refusal(Arguments a, Mistake mistake, Form form, ompx_group_t *group) {
  const char *name = COLLECTIVE_NAMES[a.call.collective];
  int code = call_and_complete(a.call, form, a.src, a.dst, group);
  if (is_the_right_code(mistake, code) && ompx_last_error() == code) return;
  fprintf(stderr, "rank %d: mistake %d in ompx_%s%s of %zu gave code %d: %s\n", RANK, mistake, name,
          FORM_NAMES[form], a.call.count, code, ompx_error_message());
  _exit(99);
}

CASE(one_members_mistake_fails_on_all) {
  return_codes();
  char *src = ompx_alloc(ROOM), *dst = ompx_target_alloc(ROOM, 0);
  ompx_group_t *groups[] = {OMPX_WORLD, reversed_world()};
  int turn = 0;
  for (Collective collective = 0; collective < COLLECTIVES; collective++)
    for (Mistake mistake = 0; mistake < MISTAKES; mistake++)
      for (size_t count = 8; count <= 16 * KIB; count *= 2 * KIB) {
        ompx_type_t type = reduces(collective) ? OMPX_FLOAT : OMPX_UINT8;
        Arguments good = {{collective, count, type, OMPX_SUM, turn / 2 % RANKS}, src, dst};
        Arguments bad = good;
        if (!spoil(&bad, mistake)) continue;
        ompx_group_t *group = groups[turn / 3 % 2];
        Form form = (turn / 5 + RANK) % 2 ? NB : BLOCKING;
        expect_refusal(ompx_group_rank(group) == good.call.root ? bad : good, mistake, form, group);
        /* Otherwise the next refusal follows at once. */
        if (turn++ % 3) expect_usable(group);
      }
  expect_usable(groups[1]);
  OK(ompx_group_destroy(groups[1]));
  OK(ompx_free(src));
  OK(ompx_free(dst));
}

CASE(a_refused_request_spoils_no_other) {
  return_codes();
  int sums[3] = {1, 2, 3};
  ompx_request_t requests[3];
  for (int i = 0; i < 3; i++) {
    int *dst = i == 1 && RANK == LAST ? NULL : &sums[i];
    OK(ompx_allreduce_nb(&sums[i], dst, 1, OMPX_INT32, OMPX_SUM, OMPX_WORLD, &requests[i]));
  }
  REFUSED(ompx_wait_all(requests, 3), OMPX_ERR_ARGUMENT, "ompx_allreduce");
  CHECK(!requests[0] && !requests[1] && !requests[2], 1);
  CHECK(sums[0], RANKS);
  CHECK(sums[2], 3 * RANKS);
}

static void expect_no_group(ompx_group_t *group) {
  int value = 0;
  ompx_member_t member;
  ompx_group_t *out;
  ompx_request_t request;
  REFUSED(ompx_barrier(group), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_barrier_nb(group, &request), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_bcast(&value, sizeof value, 0, group), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_bcast_async(&value, sizeof value, 0, group, 0, NULL), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_share(NULL, group), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_group_split(&out, group, 0, 0), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_group_merge(&out, group, NULL, NULL), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_group_member(group, 0, &member), OMPX_ERR_ARGUMENT, "group");
  REFUSED(ompx_group_destroy(group), OMPX_ERR_ARGUMENT, "group");
  CHECK(ompx_group_size(group), -1);
  CHECK(ompx_group_rank(group), -1);
  CHECK(ompx_group_local_size(group), -1);
  CHECK(ompx_group_local_rank(group, 0), -1);
  FAILED_WITH(OMPX_ERR_ARGUMENT, "group");
}

CASE(handles_that_are_not_groups) {
  return_codes();
  int not_a_group = 0;
  expect_no_group(NULL);
  expect_no_group((ompx_group_t *)&not_a_group);
  ompx_group_t *destroyed = reversed_world();
  OK(ompx_group_destroy(destroyed));
  ompx_group_t *successor = reversed_world();
  expect_no_group(destroyed);
  expect_usable(successor);
  OK(ompx_group_destroy(successor));
}

/* Every rank has made as many groups, so a handle that was only a count would be taken. */
CASE(the_handle_of_another_ranks_group) {
  return_codes();
  ompx_group_t *own, *all[MAX_RANKS];
  OK(ompx_group_split(&own, OMPX_WORLD, RANK, 0));
  OK(ompx_allgather(&own, all, sizeof own, OMPX_WORLD));
  if (RANKS > 1) expect_no_group(all[NEXT]);
  OK(ompx_group_destroy(own));
}

CASE(bad_lists) {
  return_codes();
  ompx_group_t *group;
  int twice[] = {RANK, RANK}, too_high[] = {RANK, RANKS}, negative[] = {RANK, -1};
  REFUSED(ompx_group_create(&group, twice, 2), OMPX_ERR_ARGUMENT, "ompx_group_create");
  REFUSED(ompx_group_create(&group, too_high, 2), OMPX_ERR_ARGUMENT, "rank");
  REFUSED(ompx_group_create(&group, negative, 2), OMPX_ERR_ARGUMENT, "-1");
  REFUSED(ompx_group_create(&group, twice, -1), OMPX_ERR_ARGUMENT, "ompx_group_create");
  REFUSED(ompx_group_create(&group, NULL, 1), OMPX_ERR_ARGUMENT, "null");
  REFUSED(ompx_group_create(NULL, twice, 1), OMPX_ERR_ARGUMENT, "null");
  ompx_member_t lists[][2] = {{{RANK, 1}, {RANK, 1}},
                              {{RANK, 0}, {RANK, 77}},
                              {{RANK, 0}, {RANK, -7}},
                              {{RANK, 0}, {RANKS, 0}}};
  for (int i = 0; i < LENGTH(lists); i++)
    REFUSED(ompx_group_create_devices(&group, lists[i], 2), OMPX_ERR_ARGUMENT, "create_devices");
  expect_usable(OMPX_WORLD);
}

CASE(bad_queries_and_splits) {
  return_codes();
  ompx_member_t member;
  ompx_group_t *group;
  REFUSED(ompx_group_destroy(OMPX_WORLD), OMPX_ERR_ARGUMENT, "OMPX_WORLD");
  REFUSED(ompx_group_member(OMPX_WORLD, RANKS, &member), OMPX_ERR_ARGUMENT, "ompx_group_member");
  REFUSED(ompx_group_member(OMPX_WORLD, -1, &member), OMPX_ERR_ARGUMENT, "-1");
  REFUSED(ompx_group_member(OMPX_WORLD, 0, NULL), OMPX_ERR_ARGUMENT, "null");
  CHECK(ompx_group_local_rank(OMPX_WORLD, 1), -1);
  FAILED_WITH(OMPX_ERR_ARGUMENT, "ompx_group_local_rank");
  CHECK(ompx_group_split(RANK == LAST ? NULL : &group, OMPX_WORLD, 0, 0), OMPX_ERR_ARGUMENT);
  ompx_group_t *bad = RANK == LAST ? (ompx_group_t *)&member : NULL;
  CHECK(ompx_group_merge(&group, OMPX_WORLD, bad, NULL), OMPX_ERR_ARGUMENT);
  expect_usable(OMPX_WORLD);
}

CASE(several_local_members_need_a_buffer_each) {
  return_codes();
  ompx_group_t *group = first_devices(2);
  int values[2] = {1, 1};
  void *buffers[] = {&values[0], &values[1]}, *one_null[] = {&values[0], NULL};
  REFUSED(ompx_bcast(values, sizeof *values, 0, group), OMPX_ERR_ARGUMENT, "_multi");
  CHECK(ompx_bcast_multi(RANK == 0 ? NULL : buffers, sizeof *values, 0, group), OMPX_ERR_ARGUMENT);
  CHECK(ompx_bcast_multi(RANK == LAST ? one_null : buffers, 4, 0, group), OMPX_ERR_ARGUMENT);
  OK(ompx_allreduce_multi(buffers, buffers, 1, OMPX_INT32, OMPX_SUM, group));
  CHECK(values[0] == 2 * RANKS && values[1] == 2 * RANKS, 1);
  OK(ompx_group_destroy(group));
}

CASE(stale_requests) {
  return_codes();
  int done;
  ompx_request_t request, stale, invented = (ompx_request_t)&done;
  OK(ompx_barrier_nb(OMPX_WORLD, &request));
  stale = request;
  OK(ompx_wait(&request));
  OK(ompx_barrier_nb(OMPX_WORLD, &request));
  REFUSED(ompx_wait((ompx_request_t[]){stale}), OMPX_ERR_ARGUMENT, "request");
  REFUSED(ompx_test((ompx_request_t[]){stale}, &done), OMPX_ERR_ARGUMENT, "request");
  REFUSED(ompx_wait_all((ompx_request_t[]){stale}, 1), OMPX_ERR_ARGUMENT, "request");
  REFUSED(ompx_wait(&invented), OMPX_ERR_ARGUMENT, "request");
  REFUSED(ompx_wait(NULL), OMPX_ERR_ARGUMENT, "null");
  REFUSED(ompx_wait_all(NULL, 1), OMPX_ERR_ARGUMENT, "null");
  REFUSED(ompx_test(&request, NULL), OMPX_ERR_ARGUMENT, "null");
  OK(ompx_wait(&request));
  REFUSED(ompx_barrier_nb(OMPX_WORLD, NULL), OMPX_ERR_ARGUMENT, "null");
  expect_usable(OMPX_WORLD);
}

CASE(bad_tasks) {
  return_codes();
  int *p = ompx_alloc(sizeof *p), value = 0;
  REFUSED(ompx_put_async(NEXT, p, &value, 4, 1, NULL), OMPX_ERR_ARGUMENT, "depend");
  REFUSED(ompx_get_async(&value, NEXT, p, 4, -1, NULL), OMPX_ERR_ARGUMENT, "depend");
  REFUSED(ompx_put_async(RANKS, p, &value, 4, 0, NULL), OMPX_ERR_ARGUMENT, "rank");
  REFUSED(ompx_barrier_async(OMPX_WORLD, 1, NULL), OMPX_ERR_ARGUMENT, "depend");
  expect_usable(OMPX_WORLD);
  OK(ompx_free(p));
}

CASE(local_members_whose_buffers_overlap) {
  return_codes();
  ompx_group_t *group = first_devices(2);
  int values[3] = {1, 2, 0}, sum = 0;
  void *srcs[] = {values, values + 1}, *shifted[] = {values + 1, values + 2}, *one[] = {&sum, &sum};
  REFUSED(ompx_allreduce_multi(srcs, shifted, 1, OMPX_INT32, OMPX_SUM, group), OMPX_ERR_ARGUMENT,
          "overlaps");
  CHECK(values[1], 2);
  OK(ompx_allreduce_multi(srcs, one, 1, OMPX_INT32, OMPX_SUM, group));
  CHECK(sum, 3 * RANKS);
  OK(ompx_group_destroy(group));
}
