/* A second file of the program in calls.c, which gets the names without -DDIOMP_COMPAT's help. */
#undef DIOMP_COMPAT
#include <diomp/compat.h>

long *allocate_elsewhere(void) { return (long *)llvm_omp_distributed_alloc(sizeof(long)); }
void unlock_elsewhere(int rank) { diomp_unlock(rank); }
