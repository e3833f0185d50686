// Runs the program that its arguments name, which is killed if it calls membarrier.
#include <linux/seccomp.h>
#include <unistd.h>

#include "support/sandbox.hpp"

int main(int count, char** arguments) {
  support::expect(count > 1);
  support::filter_membarrier(SECCOMP_RET_KILL_PROCESS);
  execv(arguments[1], arguments + 1);
  support::give_up("the program does not start");
}
