// A machine with GPUs, on which the doubles of the vendors' libraries are thin layers. It keeps to
// what the vendors document and takes every liberty that they leave. A use that they call
// undefined aborts with a message that starts "gpu double:". These variables describe it, each
// with the prefix GPU_DOUBLE_:
//
//   TWIN            the program, and its libraries, built for the CPU device, or only their
//                   images for it; colons between them
//   DEVICES         how many cards (default 1, at most 8)
//   ARCH            their architectures, with commas between; the last one serves for the rest
//   CAPACITY        bytes of memory on each (default 2 GiB)
//   MACHINE         processes with the same number share that capacity (default: none do)
//   GARBAGE         how many bytes of a new allocation are garbage, besides its end (1 MiB)
//   MAX_PITCH       the largest pitch of a strided copy
//   DRIVER          the version, as the vendor writes it; an old one refuses the program's kernels
//   NO_PEER_ACCESS, NO_PEER_ATOMICS, NO_IPC, NO_MANAGED   if 1, the cards lack that
//   NO_RDMA_ORDER   if 1, a running kernel need not see a network card's writes in order
//   SEED            seeds the delays (default 1)
//   PATIENCE        microseconds for which work that nobody asks about is held back (1000)
//   FAIL            FUNCTION:WHEN:CODE, with commas between; WHEN is N, N+ (from then on) or *
//   FAIL_RANK       the only rank to which FAIL applies
//   LOG             a folder, in which each process keeps a file of counters
//
// Unless a function says otherwise, its caller holds the one lock.
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition, format, ...)                                 \
    do {                                                                \
        if (!(condition)) {                                             \
            fprintf(stderr, "gpu double: " format "\n", ##__VA_ARGS__); \
            abort();                                                    \
        }                                                               \
    } while (0)

#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define ROUND_UP(size, unit) (((size) + (unit) - 1) / (unit) * (unit))

enum { MAX_CARDS = 8, ALL_CARDS = (1 << MAX_CARDS) - 1, PAGE = 4096, MAX_ARGUMENTS = 512 };

// Each vendor has its own codes for these.
enum outcome {
    DONE, NOT_READY, INVALID, UNSUPPORTED, BAD_HANDLE, OWN_HANDLE, NO_PEER_ACCESS, ALREADY_PEERS,
    ALREADY_REGISTERED, FAULTED,
};

// machine.c

struct card {
    char arch[32];
    unsigned char uuid[16];
    unsigned domain, bus;
    unsigned peers; // A bit for each card whose kernels may reach this one's memory.
    atomic_bool has_faulted;
    uintptr_t fault_address;
};

// The cards as one library numbers them.
struct numbering {
    int count, cards[MAX_CARDS];
};

extern struct machine {
    pthread_mutex_t lock;
    struct card cards[MAX_CARDS];
    struct numbering all;
    size_t capacity;
    bool has_exited;
} gpu_machine;

long gpu_knob(const char *name, long otherwise); // Needs no lock.
void machine_start(const char *default_arch);
struct numbering machine_visible(struct numbering all, const char *variable);
int machine_number(const struct numbering *numbering, int card); // Or -1.
bool machine_can_peer(int card, int other);
void machine_spawn(void *(*run)(void *), void *argument);
// Holds the lock to the end of the block.
#define LOCKED __attribute__((cleanup(machine_unlock))) int locked = machine_lock()
int machine_lock(void);
void machine_unlock(int *);
void machine_yield(void);

// capacity.c

bool capacity_take(int card, size_t size);
void capacity_return(int card, size_t size);
size_t capacity_left(int card);

// calls.c

int call_begin(const char *function); // Counts it. Gives the code with which it must fail, or 0.
void log_add(const char *name, uint64_t amount);
void log_level(const char *name, int64_t change); // Keeps NAME and peak.NAME.

// memory.c

enum memory { DEVICE, MANAGED, PINNED, REGISTERED, OPENED };

struct region {
    struct region *next;
    enum memory kind;
    uintptr_t start;
    size_t size;
    char *view;     // Where copies find its first byte.
    int card, home; // Where it is, and the card that allocated or opened it.
    unsigned reach; // A bit for each card whose kernels reach it.
    int file;       // With `offset`, its first page.
    size_t offset;
    int copies; // In flight.
    int opens, exporter;
    uint64_t serial;
    bool is_hsa; // Made below HIP, which does not know it.
    bool is_image, is_pooled, is_read_only, is_synchronous;
};

extern struct region *gpu_regions;
bool memory_is_in_arena(uintptr_t address);
struct region *memory_find(uintptr_t address);
struct region *memory_at(uintptr_t start, enum memory kind);
// Null if there is no room. The address is a multiple of `alignment`, and if that is below a
// page, of nothing larger.
struct region *memory_allocate(enum memory kind, int card, size_t size, size_t alignment);
struct region *memory_import(struct region imported);
size_t memory_span(const struct region *region); // The size of its pages.
void memory_allow(struct region *region, unsigned cards);
void memory_free(struct region *region);
enum outcome memory_enable_peer(int card, int owner);
enum outcome memory_register(int card, uintptr_t start, size_t size, bool is_read_only);
bool memory_is_mapped(uintptr_t start, size_t size, bool must_be_writable);

// ipc.c

enum { IPC_HANDLE_SIZE = 64 };
enum outcome ipc_export(uintptr_t start, void *handle);
enum outcome ipc_open(int card, const void *handle, uintptr_t *start);
enum outcome ipc_close(uintptr_t start);
void ipc_withdraw(struct region *region);
void ipc_let_go(struct region *opened);

// streams.c

struct stream {
    struct stream *next;
    int card;
    bool is_blocking; // Ordered with the card's default stream.
    bool is_engine;   // Belongs to no caller, and holds nothing back.
    bool is_destroyed, has_thread;
    struct work *first, *last;
    // Counts of work: given, carried out, asked about, waited for, and reported as finished.
    uint64_t submitted, finished, asked, awaited, reported;
    pthread_cond_t wake, progress;
};

// All the work that a stream had been given at some time.
struct mark {
    struct stream *stream;
    uint64_t count;
};

struct event {
    struct event *next;
    int card;
    struct mark mark;
};

struct stream *stream_create(int card, bool is_blocking);
struct stream *stream_find(const void *handle, int card); // Null stands for the default stream.
struct stream *stream_idle_engine(int card);
void stream_destroy(struct stream *stream);
// Calls `run`, if there is one, later and without the lock, and then frees `argument`.
struct mark stream_submit(struct stream *stream, void (*run)(void *), void *argument);
struct mark stream_end(struct stream *stream);
void stream_follow(struct stream *stream, struct mark mark);
enum outcome mark_query(struct mark mark);
enum outcome mark_wait(struct mark mark); // Lets go of the lock meanwhile, as does the next.
void streams_drain(void);                 // All but the engines.
struct event *event_create(int card);
struct event *event_find(const void *handle);
void event_destroy(struct event *event);

// copies.c

struct side {
    uintptr_t start;
    size_t pitch, slice;
};

struct copy {
    struct side to, from;
    size_t width, height, depth;
    bool is_synchronous; // By its name: the vendors let some such copies finish later.
    bool is_blocking;    // Whatever the memory, it has finished on return.
    bool sees_hsa;
};

#define LINEAR(target, source, size) \
    .to.start = (uintptr_t)(target), .from.start = (uintptr_t)(source), .width = (size), \
    .height = 1, .depth = 1

size_t copy_max_pitch(void);
enum outcome copy_submit(struct stream *stream, struct copy copy);
// Always returns at once: the caller vouches that what is not in a region is pinned.
enum outcome copy_submit_pinned(struct stream *stream, struct copy copy);
enum outcome fill_submit(struct stream *stream, uintptr_t start, int byte, size_t size);
enum outcome prefetch_submit(struct stream *stream, uintptr_t start, size_t size);

// modules.c

struct symbol {
    struct symbol *next;
    char *name;
    int card;
    uintptr_t address; // Zero for a kernel that has nothing to do.
    size_t size;
    const void *original; // Its bytes in the GPU's image.
};

struct module *module_load(int card, const void *image); // Null if there is no room.
void module_unload(struct module *module);
// Null if the GPU's image has no such symbol.
struct symbol *module_variable(struct module *module, const char *name);
struct symbol *module_kernel(struct module *module, const char *name, const char *suffix);
void kernel_submit(struct stream *stream, const struct symbol *kernel, const void *arguments,
                   size_t size);

// processor.c

void processor_map(int card, const struct region *region);
void processor_unmap(int card, const struct region *region);
void processor_link(int card, uintptr_t image, uintptr_t device_environment);
void processor_run(int card, uintptr_t kernel, const void *arguments, size_t size); // No lock.
void processors_stop(void);

// hsa_agents.c

struct numbering hsa_start(void); // Takes a reference to the runtime, as HIP does for good.
