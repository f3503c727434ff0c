// Preloaded into one server, this shifts its wall clock and redirects its
// connections, as the file that DLOCK_TEST_HOST names says. See host.go.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define SECOND 1000000000

static volatile struct {
  int64_t offsets[2]; // in ns; only the one that is not in use is written
  uint8_t in_use, padding;
  uint16_t routes[65536]; // the port to connect to in place of each, or 0
} *host;

// An allocator may read the clock before start has run, and dlsym may allocate.
static int raw_clock(clockid_t id, struct timespec *t) { return syscall(SYS_clock_gettime, id, t); }
static int (*real_clock)(clockid_t, struct timespec *) = raw_clock;

__attribute__((constructor)) static void start(void) {
  real_clock = dlsym(RTLD_NEXT, "clock_gettime");
  int file = open(getenv("DLOCK_TEST_HOST"), O_RDONLY);
  host = mmap(NULL, sizeof *host, PROT_READ, MAP_SHARED, file, 0);
  close(file);
}

static void shift(struct timespec *t, int sign) {
  int64_t ns = t->tv_sec * SECOND + t->tv_nsec + (host ? sign * host->offsets[host->in_use] : 0);
  t->tv_sec = ns / SECOND, t->tv_nsec = ns % SECOND;
}

int clock_gettime(clockid_t id, struct timespec *t) {
  int failed = real_clock(id, t);
  if (!failed && (id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE)) shift(t, +1);
  return failed;
}

int gettimeofday(struct timeval *now, void *zone) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  now->tv_sec = t.tv_sec, now->tv_usec = t.tv_nsec / 1000;
  return 0;
}

time_t time(time_t *now) {
  struct timespec t;
  clock_gettime(CLOCK_REALTIME, &t);
  return now ? *now = t.tv_sec : t.tv_sec;
}

// The kernel judges a deadline by the true clock. One on the monotonic clock is far smaller.
int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex, const struct timespec *deadline) {
  static int (*real)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
  if (!real) real = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
  struct timespec t = *deadline;
  if (t.tv_sec > 1000000000 && t.tv_sec < 4000000000) shift(&t, -1);
  return real(cond, mutex, &t);
}

int connect(int socket, const struct sockaddr *to, socklen_t size) {
  struct sockaddr_in6 routed; // the port is in the same place in both families
  if (host && (to->sa_family == AF_INET || to->sa_family == AF_INET6) && size <= sizeof routed) {
    to = memcpy(&routed, to, size);
    uint16_t port = host->routes[ntohs(routed.sin6_port)];
    if (port) routed.sin6_port = htons(port);
  }
  return syscall(SYS_connect, socket, to, size);
}
