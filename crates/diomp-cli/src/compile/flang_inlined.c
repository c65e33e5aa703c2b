/* Linked into each Fortran compilation as bitcode, for the host and for the CPU device alike. */

typedef unsigned int u32;
typedef unsigned long u64;

/* These match `flang/threads.rs` in diomp-abi. */
enum { AMONG_THREADS = 1, AMONG_TEAMS = 2 };
struct share {
  u64 first, end;
};
struct share __diomp_flang_share(int among, u64 iterations);
void __diomp_flang_end_loop(void);
int __diomp_flang_is_on_host(const void *address);
int __diomp_flang_thread_limit(void);
void __diomp_flang_fork_teams(void *where, int count, void *body, void *shared);
void __diomp_flang_barrier(void *where, int thread);

#define INLINE __attribute__((always_inline))

#define RUN(T, among)                                                                              \
  struct share mine = __diomp_flang_share(among, iterations);                                      \
  for (T i = (T)mine.first, end = (T)mine.end; i < end; i++) body(i, shared)

/* flang's device code passes a loop's body as a function, and no schedule: every chunk is 0. In
 * libdiomp these would cost a call for each iteration, and no loop would be vectorized. */
#define LOOPS(SUFFIX, T)                                                                           \
  INLINE void __kmpc_for_static_loop_##SUFFIX(void *where, void (*body)(T, void *), void *shared,  \
                                              T iterations, T threads, T chunk, char only_one) {   \
    RUN(T, AMONG_THREADS);                                                                         \
    __diomp_flang_end_loop();                                                                      \
  }                                                                                                \
  INLINE void __kmpc_distribute_static_loop_##SUFFIX(void *where, void (*body)(T, void *),         \
                                                     void *shared, T iterations, T chunk,          \
                                                     char only_one) {                              \
    RUN(T, AMONG_TEAMS);                                                                           \
  }                                                                                                \
  INLINE void __kmpc_distribute_for_static_loop_##SUFFIX(                                          \
      void *where, void (*body)(T, void *), void *shared, T iterations, T threads, T team_chunk,   \
      T thread_chunk, char only_one) {                                                             \
    RUN(T, AMONG_TEAMS | AMONG_THREADS);                                                           \
  }

LOOPS(4u, u32)
LOOPS(8u, u64)

/* `flang/team_barrier.rs` says why. flang passes all that a region shares as one argument. */
void __kmpc_fork_teams(void *where, int count, void *body, ...) {
  __builtin_va_list rest;
  __builtin_va_start(rest, body);
  void *shared = count > 0 ? __builtin_va_arg(rest, void *) : 0;
  __builtin_va_end(rest);
  __diomp_flang_fork_teams(where, count, body, shared);
}

INLINE void __kmpc_barrier(void *where, int thread) { __diomp_flang_barrier(where, thread); }

/* libomp's always says yes. For C, omp.h has a variant that says no. */
int omp_is_initial_device(void) {
  static int answer = -1;
  int known = __atomic_load_n(&answer, __ATOMIC_RELAXED);
  if (known < 0) {
    known = __diomp_flang_is_on_host(&answer);
    __atomic_store_n(&answer, known, __ATOMIC_RELAXED);
  }
  return known;
}

/* The types are `acc_device_host`, `acc_device_not_host` and `acc_device_multicore`. */
int acc_on_device(int type) { return omp_is_initial_device() ? type == 2 : type == 3 || type == 6; }

int omp_get_thread_limit(void) { return __diomp_flang_thread_limit(); }

/* As a program without omp_lib calls them. */
int omp_get_thread_limit_(void) { return omp_get_thread_limit(); }
int omp_is_initial_device_(void) { return omp_is_initial_device(); }
