// The rows in which the default monitor, the peers and the policies all compete.
#include <algorithm>
#include <string>
#include <thread>
#include <utility>

#include "harness/registry.hpp"

namespace bench {
namespace {

using std::to_string;

void add(std::string name, std::string title, double target, std::string workload, shape size = {},
         metric judged_by = metric::time) {
  // Among busy threads, a run must span many time slices.
  const double run_length = size.bystanders > 0 ? 3 : 1;
  const add_row added{{std::move(name), std::move(title), target, judged_by, size,
                       std::move(workload), run_length}};
}

void add_uncontended_rows() {
  add("uncontended/inline", "One thread, inlined in the loop", 4, "inline");
  add("uncontended/call", "One thread, through a call", 5, "call");
  add("recursion", "Recursion to depth 3, through a call", 3, "recursion");
  for (const int uses : {1, 10, 100, 1000}) {
    add("handover/" + to_string(uses),
        "4096 objects that change hands after " + to_string(uses) + (uses == 1 ? " use" : " uses"),
        1.8, "handover", {.threads = 2, .locks = 4096, .uses = uses});
  }
}

void add_contended_rows() {
  for (const int threads : {2, 8, 16, 64}) {
    add("hot/" + to_string(threads), "One hot lock, " + to_string(threads) + " threads",
        threads == 2 ? 3 : 2, "contend", {.threads = threads});
  }
  for (const auto& [inside, outside] :
       {std::pair{30, 100}, {300, 600}, {2000, 2000}, {5000, 5000}}) {
    for (const int threads : {2, 8}) {
      add("work/" + to_string(inside) + "ns/" + to_string(threads),
          to_string(inside) + " ns inside, " + to_string(outside) + " ns outside, " +
              to_string(threads) + " threads",
          0.95, "contend", {.threads = threads, .section_ns = inside, .outside_ns = outside});
    }
  }
  add("work/150ns/4-locks", "150 ns inside one of 4 locks, 2 threads", 0.95, "contend",
      {.threads = 2, .section_ns = 150, .locks = 4});
  add("random", "Two million objects at random, 2 threads", 0.95, "contend",
      {.threads = 2, .locks = 2'000'000});
}

void add_waiting_rows() {
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  const int crowd = std::max(12, 2 * cores);
  add("ping-pong/quiet", "wait/notify ping-pong", 50, "ping-pong", {.threads = 2});
  add("ping-pong/busy", "Ping-pong beside threads that keep every core busy", 0.9, "ping-pong",
      {.threads = 2, .bystanders = cores});
  add("queue/1+1", "Bounded queue of 64, 1 + 1 threads", 4, "queue", {.threads = 2});
  add("queue/4+4", "Bounded queue of 64, 4 + 4 threads", 2, "queue", {.threads = 8});
  add("queue/busy", "The 4 + 4 queue beside threads that keep every core busy", 1, "queue",
      {.threads = 8, .bystanders = cores});
  add("pool/busy", "A job pool beside threads that keep every core busy", 1, "pool",
      {.threads = 5, .outside_ns = 2000, .bystanders = cores});
  add("barrier", "Barrier by notify_all, " + to_string(crowd) + " threads", 2, "barrier",
      {.threads = crowd});
  add("barrier/busy", "The barrier beside threads that keep every core busy", 1, "barrier",
      {.threads = crowd, .bystanders = cores});
  add("idle", "4 workers and a job every 200 us, by CPU time", 0.8, "idle",
      {.threads = 5, .outside_ns = 200'000}, metric::cpu);
}

const at_start add_all{[] {
  add_uncontended_rows();
  add_contended_rows();
  add_waiting_rows();
}};

}  // namespace
}  // namespace bench
