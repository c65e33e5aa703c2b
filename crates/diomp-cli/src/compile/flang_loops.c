/* The worksharing loops that flang's device code calls, as it would a GPU's runtime, with the body
 * as a function. They are linked into each compilation as bitcode: in libdiomp they would cost a
 * call for each iteration, and no loop would be vectorized. */

typedef unsigned int u32;
typedef unsigned long u64;

/* These match `flang/parallel.rs` in diomp-abi. */
enum { AMONG_THREADS = 1, AMONG_TEAMS = 2 };
struct share {
  u64 first, end;
};
struct share __diomp_flang_share(int among, u64 iterations);
void __diomp_flang_end_loop(void);

#define INLINE __attribute__((always_inline))

#define RUN(T, among)                                                                              \
  struct share mine = __diomp_flang_share(among, iterations);                                      \
  for (T i = (T)mine.first, end = (T)mine.end; i < end; i++) body(i, shared)

/* flang passes no schedule: every chunk is 0. */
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
