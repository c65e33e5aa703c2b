/* Jobs that end badly, or that stay until the test ends them. */
#include "../ranks.h"
#include <signal.h>
#include <sys/resource.h>

/* Names the temporary files that this process has mapped, so that the test can see them go. */
static void print_temporary_files(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (fgets(line, sizeof line, maps)) {
    const char *path = strstr(line, " /dev/shm/");
    if (!path) path = strstr(line, " /tmp/tmpfile_");
    if (path) printf("file%s", path);
  }
  fclose(maps);
}

/* Gives the job host and device memory, an image on the device, and tells the test its pids. */
static uint64_t *start(void) {
  uint64_t *words = ompx_alloc(2 * sizeof *words);
  static int field[1024];
#pragma omp target enter data map(to : field)
#pragma omp target
  field[0]++;
  barrier();
  print_temporary_files();
  printf("pid %d\n", (int)getpid());
  fflush(stdout);
  return words;
}

/* Rank 1 leaves, in the way that the argument names, once the others are waiting. */
static void leave(void) {
  struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  usleep(50000);
  if (strcmp(case_argument, "crash") == 0) *(volatile int *)8 = 1;
  if (strcmp(case_argument, "kill") == 0) raise(SIGKILL);
  if (strcmp(case_argument, "exit(0)") == 0) exit(0);
  if (strcmp(case_argument, "exit(3)") == 0) exit(3);
  if (strcmp(case_argument, "_exit(0)") == 0) _exit(0);
  for (;;) pause();
}

CASE(barrier) {
  start();
  barrier();
  if (RANK == 1) leave();
  barrier();
}

CASE(signal_wait) {
  uint64_t *signal = start();
  barrier();
  if (RANK == 1) leave();
  ompx_signal_wait(signal, 1);
}

CASE(signal_wait_beside_idle_threads) {
#pragma omp parallel num_threads(2)
  usleep(1);
  case_signal_wait();
}

/* The wait is not hopeless: although the peer has exited, a thread will end it. */
CASE(signal_from_a_slow_thread) {
  uint64_t *signal = ompx_alloc(sizeof *signal);
  if (RANK != 0) return;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    ompx_signal_wait(signal, 1);
  } else {
    sleep(2);
    ompx_put_signal(0, signal, signal, 0, signal, 1);
  }
}

CASE(signal_from_a_slow_kernel) {
  uint64_t *signal = ompx_alloc(sizeof *signal);
  if (RANK != 0) return;
#pragma omp target nowait is_device_ptr(signal)
  {
    for (double start = omp_get_wtime(); omp_get_wtime() < start + 2;) continue;
    ompx_atomic_fetch_add_u64(0, signal, 1);
  }
  ompx_signal_wait(signal, 1);
#pragma omp taskwait
}

CASE(lock) {
  ompx_lock_t *lock = start();
  if (RANK == 1) ompx_lock(0, lock);
  barrier();
  if (RANK == 1) leave();
  ompx_lock(0, lock);
}

CASE(busy) {
  volatile uint64_t *never = start();
  barrier();
  if (RANK == 1) leave();
  while (!*never) usleep(100);
}

/* The argument is a number. Keeps writing it to the next rank, until the test creates the file
 * "stop", and fails if any other number arrives. */
CASE(exchange) {
  uint64_t *words = start(), *inbox = words, *stop = words + 1;
  uint64_t mine = strtoull(case_argument, NULL, 10);
  for (int done = 0; !done; usleep(1000)) {
    ompx_put(NEXT, inbox, &mine, sizeof mine);
    if (RANK == 0 && access("stop", F_OK) == 0) *stop = 1;
    barrier();
    CHECK(*inbox, mine);
    *inbox = 0;
    done = ompx_atomic_load_u64(0, stop) != 0;
    barrier();
  }
}
