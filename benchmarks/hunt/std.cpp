// What the hunt compares with: std::mutex, std::shared_mutex and std::condition_variable.
#include <condition_variable>
#include <shared_mutex>

#include "hunt/patterns.hpp"

namespace bench::hunt {

figures run_std(const workload& load, double seconds) {
  if (load.waits_by == wait_form::stop_token) {
    return waiting_game<std::mutex, variable_signals<std::condition_variable_any>>{load}.run(
        seconds);
  }
  return run_on<std::mutex, std::shared_mutex, variable_signals<std::condition_variable>>(load,
                                                                                          seconds);
}

}  // namespace bench::hunt
