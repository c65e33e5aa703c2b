/* Buffers in every kind of memory, between guard bytes. Device memory is read and written
 * directly, so this is for the CPU device only. */
#ifndef BUFFERS_H
#define BUFFERS_H

#include "suite.h"
#include <sys/mman.h>

/* PRIVATE is the stack, or whatever else the program put in that pool. Those from OMPX_HOST on are
 * global. */
typedef enum { MALLOC, PRIVATE, READ_ONLY, OMPX_HOST, OMPX_DEVICE, OMP_DEVICE, MAPPED, KINDS } Kind;
static const char *const KIND_NAMES[] = {
    "malloc",           "private", "read-only", "ompx_alloc", "ompx_target_alloc",
    "omp_target_alloc", "mapped",
};

enum { UNTOUCHED = 0xa5 };

/* Memory of the kinds that a rank cannot allocate alone, or not just anywhere. */
typedef struct {
  unsigned char *start;
  size_t size, used;
} Pool;
static _Thread_local Pool pools[KINDS];

typedef struct {
  Kind kind;
  int device;
  size_t guard, bytes;
  unsigned char *block, *data, *host;
} Buffer;

static inline unsigned char *from_pool(Kind kind, size_t size) {
  Pool *pool = &pools[kind];
  if (size > pool->size - pool->used) return NULL;
  pool->used += size;
  return pool->start + pool->used - size;
}

static inline void recycle_pools(void) {
  for (int kind = 0; kind < KINDS; kind++) pools[kind].used = 0;
}

static inline size_t block_size(const Buffer *buffer) { return buffer->bytes + 2 * buffer->guard; }

/* Only its guards are filled, for a caller that writes all the rest. Where a pool has no room, the
 * nearest other kind stands in. */
static inline Buffer new_input(Kind kind, int device, size_t bytes, size_t guard) {
  Buffer buffer = {kind, device, bytes || guard ? guard : 1, bytes, NULL, NULL, NULL};
  size_t size = block_size(&buffer);
  if (kind == PRIVATE || kind == OMPX_HOST || kind == OMPX_DEVICE) {
    buffer.block = from_pool(kind, size);
    Kind nearest = kind == PRIVATE ? MALLOC : OMP_DEVICE;
    if (!buffer.block) return new_input(nearest, device, bytes, guard);
  } else if (kind == MALLOC) {
    buffer.block = malloc(size);
  } else if (kind == READ_ONLY) {
    buffer.block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  } else if (kind == OMP_DEVICE) {
    buffer.block = omp_target_alloc(size, device);
  } else {
    unsigned char *host = buffer.host = malloc(size);
#pragma omp target enter data map(alloc : host[0 : size]) device(device)
    buffer.block = omp_get_mapped_ptr(host, device);
  }
  CHECK(buffer.block != NULL && buffer.block != MAP_FAILED, 1);
  buffer.data = buffer.block + buffer.guard;
  memset(buffer.block, UNTOUCHED, buffer.guard);
  memset(buffer.data + bytes, UNTOUCHED, buffer.guard);
  return buffer;
}

/* Filled with UNTOUCHED. */
static inline Buffer new_buffer(Kind kind, int device, size_t bytes, size_t guard) {
  Buffer buffer = new_input(kind, device, bytes, guard);
  memset(buffer.data, UNTOUCHED, bytes);
  return buffer;
}

/* Call it once the buffer is filled. */
static inline void seal(const Buffer *buffer) {
  if (buffer->kind == READ_ONLY) CHECK(mprotect(buffer->block, block_size(buffer), PROT_READ), 0);
}

static inline int is_untouched(const unsigned char *p, size_t bytes) {
  return bytes == 0 || (*p == UNTOUCHED && memcmp(p, p + 1, bytes - 1) == 0);
}

static inline int guards_are_intact(const Buffer *buffer) {
  return !buffer->block || (is_untouched(buffer->block, buffer->guard) &&
                            is_untouched(buffer->data + buffer->bytes, buffer->guard));
}

static inline void free_buffer(const Buffer *buffer) {
  unsigned char *host = buffer->host;
  size_t size = block_size(buffer);
  if (!buffer->block) return;
  if (buffer->kind == MALLOC) free(buffer->block);
  if (buffer->kind == READ_ONLY) munmap(buffer->block, size);
  if (buffer->kind == OMP_DEVICE) omp_target_free(buffer->block, buffer->device);
  if (buffer->kind == MAPPED) {
#pragma omp target exit data map(delete : host[0 : size]) device(buffer->device)
    free(host);
  }
}

#endif
