// In a child, the thread that forked exits with a hold. It needs no C++ library, so musl can run
// it.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include <objmon/objmon.hpp>

namespace {

objmon::object_monitor monitor;
int child_status = -1;

/// Not a join, which with musl 1.2.3 never returns for the thread that forked.
bool has_forker_exited() {
  std::FILE* file = std::fopen("/proc/self/stat", "r");
  char state = 0;
  if (file == nullptr || std::fscanf(file, "%*s %*s %c", &state) != 1) {
    _exit(1);
  }
  std::fclose(file);
  return state == 'Z';
}

void* outlive_forker(void* /*unused*/) {
  while (!has_forker_exited()) {
    usleep(1000);
  }
  objmon::set_failure_handler([](const objmon::failure& what) {
    _exit(what.cause == objmon::failure_cause::abandoned ? 0 : 1);
  });
  monitor.lock();
  _exit(1);
}

void* lock_and_fork(void* /*unused*/) {
  monitor.lock();
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, &child_status, 0);
    monitor.unlock();
    return nullptr;
  }
  alarm(30);
  pthread_t heir{};
  pthread_create(&heir, nullptr, outlive_forker, nullptr);
  return nullptr;
}

}  // namespace

int main() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, lock_and_fork, nullptr);
  pthread_join(thread, nullptr);
  return child_status == 0 ? 0 : 1;
}
