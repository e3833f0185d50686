/* Runs calls.c on POSIX threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

typedef void (*work)(void);

void c_test_failed(int line) {
  fprintf(stderr, "calls.c:%d: this expectation does not hold\n", line);
  abort();
}

static void* run(void* chosen) {
  (*(work*)chosen)();
  return NULL;
}

void c_test_concurrently(work first, work second) {
  pthread_t one;
  pthread_t other;
  if (pthread_create(&one, NULL, run, &first) != 0 ||
      pthread_create(&other, NULL, run, &second) != 0) {
    abort();
  }
  pthread_join(one, NULL);
  pthread_join(other, NULL);
}

int main(void) {
  c_test_monitors_and_conditions();
  c_test_shared_mutexes();
  return 0;
}
