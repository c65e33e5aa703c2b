/* Any collective call as a value, to be made in any of its forms. */
#ifndef CALLS_H
#define CALLS_H

#include "numbers.h"
#include "suite.h"

typedef enum {
  ALLREDUCE,
  REDUCE,
  REDUCE_SCATTER,
  BCAST,
  ALLGATHER,
  GATHER,
  SCATTER,
  ALLTOALL,
  COLLECTIVES
} Collective;
static const char *const COLLECTIVE_NAMES[] = {
    "allreduce", "reduce", "reduce_scatter", "bcast", "allgather", "gather", "scatter", "alltoall",
};

typedef enum { BLOCKING, NB, ASYNC, FORMS } Form;
static const char *const FORM_NAMES[] = {"", "_nb", "_async"};

typedef struct {
  Collective collective;
  size_t count; /* of one block; the type is OMPX_UINT8 unless the call reduces */
  ompx_type_t type;
  ompx_op_t op;
  int root;
} Call;

static inline int reduces(Collective collective) { return collective <= REDUCE_SCATTER; }

static inline int has_a_src_block_for_each(Collective collective) {
  return collective == REDUCE_SCATTER || collective == SCATTER || collective == ALLTOALL;
}

static inline int has_a_dst_block_for_each(Collective collective) {
  return collective == ALLGATHER || collective == GATHER || collective == ALLTOALL;
}

#define IN_FORM(NAME, ...)                                                                         \
  (form == BLOCKING ? NAME(__VA_ARGS__, g)                                                         \
   : form == NB     ? NAME##_nb(__VA_ARGS__, g, request)                                           \
                    : NAME##_async(__VA_ARGS__, g, 0, NULL))
#define PLAIN_OR_MULTI(NAME, ...)                                                                  \
  (multi ? IN_FORM(NAME##_multi, srcs, dsts, __VA_ARGS__)                                          \
         : IN_FORM(NAME, *srcs, *dsts, __VA_ARGS__))

/* A broadcast uses `dsts` alone. */
static inline int make_call(Call c, Form form, int multi, void **srcs, void **dsts, ompx_group_t *g,
                            ompx_request_t *request) {
  switch (c.collective) {
  case ALLREDUCE: return PLAIN_OR_MULTI(ompx_allreduce, c.count, c.type, c.op);
  case REDUCE: return PLAIN_OR_MULTI(ompx_reduce, c.count, c.type, c.op, c.root);
  case REDUCE_SCATTER: return PLAIN_OR_MULTI(ompx_reduce_scatter, c.count, c.type, c.op);
  case ALLGATHER: return PLAIN_OR_MULTI(ompx_allgather, c.count);
  case GATHER: return PLAIN_OR_MULTI(ompx_gather, c.count, c.root);
  case SCATTER: return PLAIN_OR_MULTI(ompx_scatter, c.count, c.root);
  case ALLTOALL: return PLAIN_OR_MULTI(ompx_alltoall, c.count);
  default:
    return multi ? IN_FORM(ompx_bcast_multi, dsts, c.count, c.root)
                 : IN_FORM(ompx_bcast, *dsts, c.count, c.root);
  }
}

#undef PLAIN_OR_MULTI
#undef IN_FORM

static inline int complete(Form form, ompx_request_t *request) {
  if (form == ASYNC) {
#pragma omp taskwait
  }
  return form == NB ? ompx_wait(request) : OMPX_SUCCESS;
}

/* The plain call, to its end. Starting it must succeed unless it is blocking. */
static inline int call_and_complete(Call call, Form form, void *src, void *dst, ompx_group_t *g) {
  ompx_request_t request;
  int code = make_call(call, form, 0, &src, &dst, g, &request);
  if (form == BLOCKING) return code;
  OK(code);
  return complete(form, &request);
}

static inline void barrier_in_form(Form form, ompx_group_t *g) {
  ompx_request_t request;
  if (form == BLOCKING) OK(ompx_barrier(g));
  if (form == NB) OK(ompx_barrier_nb(g, &request));
  if (form == ASYNC) OK(ompx_barrier_async(g, 0, NULL));
  OK(complete(form, &request));
}

#endif
