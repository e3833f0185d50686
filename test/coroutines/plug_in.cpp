// A module with a copy of the library of its own, in which coroutines wait and unlock.
#include "coroutines/plug_in.hpp"

#include "coroutines/tasks.hpp"

void queue_in_plug_in(objmon::async_mutex& mutex, void (*section)()) {
  tasks::under(mutex, section);
}
