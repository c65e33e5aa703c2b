/* One collective call, judged by the model: prepare, start, finish, verify. */
#ifndef TRIAL_H
#define TRIAL_H

#include "buffers.h"
#include "model.h"

/* What each member decides alone. */
typedef struct {
  Kind src_kind, dst_kind;
  size_t src_guard, dst_guard; /* these set the alignment too */
  int in_place;
  int null_if_unused;
} Choices;

typedef struct {
  int index, in_place;
  Buffer src_buffer, dst_buffer; /* in place, only the second */
  unsigned char *src, *dst;
} Local;

typedef struct {
  Model model;
  ompx_group_t *group;
  int locals, multi;
  Local local[DEVICES];
  Form form;
  ompx_request_t request;
} Trial;

/* Printed with a failure, so that it can be repeated. */
static _Thread_local char trial_label[96];

static inline int src_blocks(const Model *model) {
  return has_a_src_block_for_each(model->call.collective) ? model->members : 1;
}

static inline int dst_blocks(const Model *model) {
  return has_a_dst_block_for_each(model->call.collective) ? model->members : 1;
}

static inline int sends(Call call, int member) {
  return member == call.root || (call.collective != SCATTER && call.collective != BCAST);
}

static inline int receives(Call call, int member) {
  return member == call.root || (call.collective != GATHER && call.collective != REDUCE);
}

static inline Local new_local(const Model *model, int index, int device, Choices choices) {
  Call call = model->call;
  size_t block = block_bytes(call), sources = src_blocks(model), targets = dst_blocks(model);
  int is_bcast = call.collective == BCAST;
  Local local = {.index = index};
  local.in_place = is_bcast || (choices.in_place && sends(call, index));
  int is_written = !is_bcast || index != call.root;
  Kind dst_kind = choices.dst_kind == READ_ONLY && is_written ? MALLOC : choices.dst_kind;
  if (block == 0 && choices.null_if_unused) return local;

  if (local.in_place) {
    local.dst_buffer = sources < targets
                           ? new_buffer(dst_kind, device, targets * block, choices.dst_guard)
                           : new_input(dst_kind, device, sources * block, choices.dst_guard);
    local.src = local.dst_buffer.data + (sources < targets ? index * block : 0);
    local.dst = local.dst_buffer.data + (targets < sources ? index * block : 0);
  } else {
    if (sends(call, index) || !choices.null_if_unused)
      local.src_buffer = new_input(choices.src_kind, device, sources * block, choices.src_guard);
    if (receives(call, index) || !choices.null_if_unused)
      local.dst_buffer = new_buffer(dst_kind, device, targets * block, choices.dst_guard);
    local.src = local.src_buffer.data;
    local.dst = local.dst_buffer.data;
  }
  if (local.src) write_pattern(local.src, sources * block, input(model, index, 0));
  seal(&local.src_buffer);
  seal(&local.dst_buffer);
  return local;
}

/* `seed` is the same on all members. `choices` has an element for each local member. */
static inline Trial prepare(Call call, ompx_group_t *group, uint64_t seed, const Choices *choices) {
  Trial trial = {.model = new_model(call, ompx_group_size(group), seed), .group = group};
  trial.locals = ompx_group_local_size(group);
  trial.multi = trial.locals > 1;
  for (int i = 0; i < trial.locals; i++) {
    int index = ompx_group_local_rank(group, i);
    ompx_member_t member;
    OK(ompx_group_member(group, index, &member));
    int device = member.device == OMPX_NO_DEVICE ? 0 : member.device;
    trial.local[i] = new_local(&trial.model, index, device, choices[i]);
  }
  return trial;
}

static inline void fail_trial(const Trial *trial, const char *problem) {
  Call call = trial->model.call;
  fprintf(stderr, "rank %d: %s: ompx_%s%s%s of %zu %s, %s, root %d of %d members: %s\n", RANK,
          trial_label, COLLECTIVE_NAMES[call.collective], trial->multi ? "_multi" : "",
          FORM_NAMES[trial->form], call.count, TYPES[call.type].name,
          reduces(call.collective) ? op_name(call.op) : "no op", call.root, trial->model.members,
          problem);
  for (const Local *local = trial->local; local < trial->local + trial->locals; local++)
    fprintf(stderr, "  member %d: src %p (%s), dst %p (%s)\n", local->index, (void *)local->src,
            local->in_place ? "in place" : KIND_NAMES[local->src_buffer.kind], (void *)local->dst,
            KIND_NAMES[local->dst_buffer.kind]);
  _exit(99);
}

/* The arrays of buffers do not outlive the call, whatever its form. */
static inline void start(Trial *trial, Form form) {
  void *srcs[DEVICES], *dsts[DEVICES];
  for (int i = 0; i < trial->locals; i++) {
    srcs[i] = trial->local[i].src;
    dsts[i] = trial->local[i].dst;
  }
  trial->form = form;
  if (make_call(trial->model.call, form, trial->multi, srcs, dsts, trial->group, &trial->request))
    fail_trial(trial, ompx_error_message());
}

static inline void finish(Trial *trial) {
  if (complete(trial->form, &trial->request)) fail_trial(trial, ompx_error_message());
  if (trial->request) fail_trial(trial, "the request is not null after the wait");
}

static inline void verify_block(const Trial *trial, const Local *local, const char *name,
                                const unsigned char *buffer, int block, Pattern pattern) {
  size_t bytes = block_bytes(trial->model.call);
  size_t at = first_difference(buffer + block * bytes, bytes, pattern);
  if (at == bytes) return;
  char problem[128];
  snprintf(problem, sizeof problem, "member %d has %02x, not %02x, at byte %zu of block %d of %s",
           local->index, buffer[block * bytes + at],
           pattern.table[(pattern.start + at) % pattern.size], at, block, name);
  fail_trial(trial, problem);
}

static inline void verify_local(const Trial *trial, const Local *local) {
  const Model *model = &trial->model;
  size_t bytes = block_bytes(model->call);
  int received = receives(model->call, local->index);
  for (int block = 0; local->dst && block < dst_blocks(model); block++) {
    const unsigned char *p = local->dst + block * bytes;
    if (received)
      verify_block(trial, local, "dst", local->dst, block, output(model, local->index, block));
    else if (p != local->src && !is_untouched(p, bytes))
      fail_trial(trial, "the dst of a member other than the root was written");
  }
  for (int block = 0; local->src && block < src_blocks(model); block++) {
    int is_all_dst = src_blocks(model) <= dst_blocks(model);
    if (received && local->in_place && (is_all_dst || block == local->index)) continue;
    verify_block(trial, local, "src", local->src, block, input(model, local->index, block));
  }
  if (!guards_are_intact(&local->src_buffer) || !guards_are_intact(&local->dst_buffer))
    fail_trial(trial, "a byte outside a buffer was written");
}

/* Frees the trial too. */
static inline void verify(Trial *trial) {
  for (int i = 0; i < trial->locals; i++) {
    verify_local(trial, &trial->local[i]);
    free_buffer(&trial->local[i].src_buffer);
    free_buffer(&trial->local[i].dst_buffer);
  }
  free(trial->model.tables);
}

static inline void carry_out(Trial *trial, Form form) {
  start(trial, form);
  finish(trial);
  verify(trial);
}

#endif
