/* Jobs without MPI, under any launcher. */
#include "ring.h"
#include <dlfcn.h>

CASE(ring) {
  ring();
  report();
}

CASE(fail) { fail_on_rank_1(); }

CASE(never_asks) {
  int x = 1;
#pragma omp target map(x)
  x++;
  printf("x is %d\n", x);
}

/* The argument is a command for the shell. */
CASE(system) {
  ring();
  if (RANK == 1) CHECK(system(case_argument), 0);
  ring();
}

/* All ranks give up, and the one that says why is the last. */
CASE(usage) {
  barrier();
  if (RANK == 0) {
    usleep(1000);
    fputs("usage: with other arguments\n", stderr);
  }
  exit(2);
}

/* A thread that did not block the signal would take it, and the rank would die. */
CASE(signals) {
  sigset_t set;
  int signal = 0;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGUSR1);
  usleep(50000);
  CHECK(sigwait(&set, &signal), 0);
  CHECK(signal, SIGUSR1);
  report();
}

/* Opens as an MPI that is built with Slurm's libpmi2 does. */
CASE(ask_for_pmi_2) {
  char reply[100] = "";
  int fd = atoi(getenv("PMI_FD"));
  dprintf(fd, "cmd=init pmi_version=2 pmi_subversion=0\n");
  CHECK(read(fd, reply, sizeof reply - 1) > 0, 1);
  fputs(reply, stdout);
}

/* Uses PMIx as Open MPI 5 does, which learns its rank only if it is the one to start PMIx. */
CASE(share_pmix) {
  struct {
    char job[256];
    int rank;
  } me = {"", -1};
  int (*initialized)(void) = dlsym(RTLD_DEFAULT, "PMIx_Initialized");
  int (*init)(void *, void *, size_t) = dlsym(RTLD_DEFAULT, "PMIx_Init");
  int (*finalize)(void *, size_t) = dlsym(RTLD_DEFAULT, "PMIx_Finalize");
  if (!initialized()) CHECK(init(&me, NULL, 0), 0);
  CHECK(me.rank, RANK);
  CHECK(finalize(NULL, 0), 0);
  report();
}

/* With DIOMP_LAUNCHER=none: comes to the launcher's barriers, as MPI_Init does, and stays. */
CASE(outsider) {
  if (getenv("PMI_FD")) {
    char reply[100];
    int fd = atoi(getenv("PMI_FD"));
    while (dprintf(fd, "cmd=barrier_in\n") > 0 && read(fd, reply, sizeof reply) > 0) continue;
  } else {
    void *pmix = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
    int (*init)(void *, void *, size_t) = dlsym(pmix, "PMIx_Init");
    int (*fence)(void *, size_t, void *, size_t) = dlsym(pmix, "PMIx_Fence");
    CHECK(init(NULL, NULL, 0), 0);
    struct {
      char key[512];
      uint64_t flags, type, data[3];
    } collect = {"pmix.collect", 0, 1, {1}};
    while (fence(NULL, 0, &collect, 1) == 0) continue;
  }
  for (;;) pause();
}

static int copies(const void *mine, void *all, size_t bytes, void *times) {
  for (int i = 0; i < *(int *)times; i++) memcpy((char *)all + i * bytes, mine, bytes);
  return *(int *)times ? 0 : 17;
}

CASE(init_with_refusals) {
  int never = 0, once = 1, twice = 2;
  ompx_set_error_mode(OMPX_ERRORS_RETURN);
  REFUSED(ompx_init_with(2, 2, copies, &twice), OMPX_ERR_ARGUMENT, "no rank 2 of 2");
  REFUSED(ompx_init_with(-1, 2, copies, &twice), OMPX_ERR_ARGUMENT, "no rank -1 of 2");
  REFUSED(ompx_init_with(0, 0, copies, &twice), OMPX_ERR_ARGUMENT, "no rank 0 of 0");
  REFUSED(ompx_init_with(0, 65537, copies, &twice), OMPX_ERR_ARGUMENT, "65536 at most");
  REFUSED(ompx_init_with(0, 2, NULL, NULL), OMPX_ERR_ARGUMENT, "null");
  REFUSED(ompx_init_with(0, 2, copies, &never), OMPX_ERR_SYSTEM, "returned 17");
  REFUSED(ompx_init_with(0, 2, copies, &twice), OMPX_ERR_ARGUMENT, "not from rank 1");
  if (strcmp(case_argument, "late") == 0) {
    ring();
    REFUSED(ompx_init_with(0, 2, copies, &twice), OMPX_ERR_ARGUMENT, "already mapped");
  } else {
    CHECK(ompx_init_with(0, 1, copies, &once), 0);
    REFUSED(ompx_init_with(0, 2, copies, &twice), OMPX_ERR_ARGUMENT, "as rank 0 of 1");
  }
  CHECK(ompx_init_with(0, 1, copies, &never), 0);
  ring();
  report();
}

/* An allgather through files, in the folder that the argument names. */
static int through_files(const void *mine, void *all, size_t bytes, void *context) {
  static int round;
  int rank = ((int *)context)[0], ranks = ((int *)context)[1];
  char name[32];
  snprintf(name, sizeof name, "%d-%d", ++round, rank);
  FILE *file = fopen(name, "w");
  if (!file || fwrite(mine, bytes, 1, file) != 1 || fclose(file)) return 1;
  for (int from = 0; from < ranks; usleep(1000)) {
    snprintf(name, sizeof name, "%d-%d", round, from);
    if (!(file = fopen(name, "r"))) continue;
    from += fread((char *)all + from * bytes, bytes, 1, file);
    fclose(file);
  }
  return 0;
}

#pragma omp declare target
int global = 5;
#pragma omp end declare target

CASE(init_with_files) {
  int place[] = {atoi(getenv("SLURM_PROCID")), atoi(getenv("SLURM_STEP_NUM_TASKS"))}, seen = 0;
  CHECK(chdir(case_argument), 0);
  CHECK(omp_target_is_present(&global, 0), 1);
  CHECK(ompx_init_with(place[0], place[1], through_files, place), 0);
  global = 6;
#pragma omp target update to(global)
#pragma omp target map(from : seen)
  seen = global;
  CHECK(seen, 6);
  ring();
  report();
}
