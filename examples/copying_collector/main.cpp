// A tiny managed runtime. Tellers move money between synchronized accounts and keep the latest
// receipts, while a collector moves the objects under them, locked or not. An auditor waits on one
// of the accounts throughout.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <random>
#include <thread>
#include <vector>

#include <objmon/safepoint.hpp>

#include "heap.hpp"

namespace {

using vm::object;
using vm::require;

constexpr std::size_t accounts = 16;
constexpr std::int64_t opening_balance = 1000;
constexpr unsigned tellers = 4;
constexpr int transfers_each = 10'000;
constexpr int receipts_kept = 8;

template <class Work>
std::jthread start_mutator(const char* name, Work work) {
  return std::jthread{[name, work] {
    objmon::this_context().set_name(name);
    const objmon::mutator_scope scope;
    work();
  }};
}

void file_receipt(object& account, object* receipt) {
  receipt->next = account.next;
  account.next = receipt;
  for (int kept = 1; kept < receipts_kept && receipt->next != nullptr; ++kept) {
    receipt = receipt->next;
  }
  receipt->next = nullptr;
}

/// Each lock and each allocation may stop for a collection, so no pointer is kept across one.
void transfer(vm::heap& heap, std::size_t payer, std::size_t payee, std::int64_t amount) {
  const objmon::handle_locker hold_payer{heap.monitor_of_root(payer)};
  const objmon::handle_locker hold_payee{heap.monitor_of_root(payee)};

  heap.roots[payer]->value -= amount;
  object* receipt = heap.allocate(amount, amount);
  file_receipt(*heap.roots[payer], receipt);
  heap.roots[payee]->value += amount;
}

/// Its one wait begins at one address and ends at another.
void audit(vm::heap& heap, const bool& is_closed) {
  objmon::handle_locker hold{heap.monitor_of_root(0)};
  hold.wait([&] { return is_closed; });
  std::int64_t total = 0;
  for (const object* account : heap.roots) {
    total += account->value;
  }
  require(total == std::int64_t{accounts} * opening_balance, "no money is made or lost");
}

/// Returns the sum of the amounts.
std::int64_t serve_customers(vm::heap& heap, unsigned seed) {
  std::minstd_rand random{seed};
  std::int64_t turnover = 0;
  for (int done = 0; done < transfers_each; ++done) {
    // The lower account is locked first, so tellers cannot deadlock.
    const std::size_t first = random() % (accounts - 1);
    const std::size_t second = first + 1 + random() % (accounts - 1 - first);
    const auto amount = static_cast<std::int64_t>(random() % 100) + 1;
    transfer(heap, first, second, amount);
    turnover += amount;
    objmon::safepoint_poll();
  }
  return turnover;
}

/// Returns the sum of the amounts on all receipts, which are all dead by then.
std::int64_t run_bank(vm::heap& heap) {
  const objmon::mutator_scope scope;
  while (heap.roots.size() < accounts) {
    object* account = heap.allocate(opening_balance);
    heap.roots.push_back(account);
  }

  bool is_closed = false;
  std::jthread auditor = start_mutator("auditor", [&] { audit(heap, is_closed); });
  std::atomic<std::int64_t> turnover{0};
  {
    const objmon::safe_region while_joining;
    std::vector<std::jthread> staff;
    for (unsigned seed = 1; seed <= tellers; ++seed) {
      staff.push_back(
          start_mutator("teller", [&, seed] { turnover += serve_customers(heap, seed); }));
    }
  }

  {
    const objmon::handle_locker hold{heap.monitor_of_root(0)};
    is_closed = true;
    hold.notify_all();
  }
  {
    const objmon::safe_region while_joining;
    auditor.join();
  }

  for (object* account : heap.roots) {
    account->next = nullptr;
  }
  heap.await_collection();
  return turnover;
}

}  // namespace

int main() {
  vm::heap heap;
  std::int64_t handled = 0;
  std::jthread handler =
      start_mutator("reference handler", [&] { handled = heap.pending.handle_until_closed(); });
  const std::jthread surrogate = start_mutator("surrogate", [&] { heap.surrogate.run(); });
  std::jthread collector{[&] { heap.collect_until_closed(); }};

  const std::int64_t turnover = run_bank(heap);

  heap.close();
  collector.join();
  heap.surrogate.stop();
  heap.pending.close();
  handler.join();

  const vm::statistics& counts = heap.counts();
  require(handled == turnover, "the reference handler sees each dead receipt once");
  require(counts.copied_in_use > 0, "objects moved while their monitors were in use");
  std::printf("%u collections copied %d objects, %d of them in use; the oldest reached age %u\n",
              counts.collections, counts.copied, counts.copied_in_use, counts.oldest);
}
