// A monitor with its type erased, so that a check is compiled once however many types it meets.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>

#include <objmon/objmon.hpp>

namespace support {

/// Where `wait` and `notify` go.
enum class wait_set : std::uint8_t { own, condition };

class any_monitor {
 public:
  any_monitor() = default;
  any_monitor(const any_monitor&) = delete;
  any_monitor& operator=(const any_monitor&) = delete;
  virtual ~any_monitor() = default;

  virtual void lock() = 0;
  virtual bool try_lock() = 0;
  virtual bool try_lock_for(std::chrono::nanoseconds length) = 0;
  virtual void unlock() = 0;
  virtual bool try_unlock() = 0;

  virtual objmon::wait_status wait_for(std::chrono::nanoseconds length) = 0;
  virtual objmon::wait_status wait_interruptibly_for(std::chrono::nanoseconds length) = 0;
  virtual void notify(objmon::notify_kind kind) = 0;

  [[nodiscard]] virtual bool held_by_caller() const = 0;
  [[nodiscard]] virtual bool in_use() const = 0;
  [[nodiscard]] virtual objmon::lock_state state() const = 0;
  [[nodiscard]] virtual objmon::queue_lengths queued() const = 0;
  /// Zero for a type that has none.
  [[nodiscard]] virtual std::uint32_t identity_hash() const = 0;

  objmon::wait_status wait() { return wait_for(std::chrono::nanoseconds::max()); }
  void notify_one() { notify(objmon::notify_kind::one); }
  void notify_all() { notify(objmon::notify_kind::all); }
};

/// What a type's policies let it do.
struct abilities {
  bool recursive;
  bool waits;
  bool queues;
  bool strict;  ///< Equals get in in the order that `queued()` saw, and not in the kernel's.
  bool biases;
  bool always_inflated;
  bool hashes;
};

template <objmon::monitor_type Monitor, class Policies = typename Monitor::policies>
inline constexpr abilities abilities_of{
    .recursive = Policies::recursion::is_allowed,
    .waits = Policies::waiting::is_allowed,
    .queues = Policies::inflates,
    .strict = Policies::strict && !Policies::inherits,
    .biases = Policies::biases,
    .always_inflated = Policies::embeds_record,
    .hashes = std::same_as<typename Policies::header, objmon::header::hash_and_age>};

template <objmon::monitor_type Monitor>
class erased_monitor final : public any_monitor {
 public:
  explicit erased_monitor(wait_set set = wait_set::own) : set_{set} {}

  void lock() override { monitor_.lock(); }
  bool try_lock() override { return monitor_.try_lock(); }
  bool try_lock_for(std::chrono::nanoseconds length) override {
    return monitor_.try_lock_for(length);
  }
  void unlock() override { monitor_.unlock(); }
  bool try_unlock() override { return monitor_.try_unlock(); }

  objmon::wait_status wait_for(std::chrono::nanoseconds length) override {
    return wait_with(length);
  }
  objmon::wait_status wait_interruptibly_for(std::chrono::nanoseconds length) override {
    return wait_with(objmon::interruptible, length);
  }

  void notify(objmon::notify_kind kind) override {
    const bool all = kind == objmon::notify_kind::all;
    if constexpr (can.waits) {
      if (set_ == wait_set::own) {
        all ? monitor_.notify_all() : monitor_.notify_one();
        return;
      }
    }
    all ? condition_.notify_all() : condition_.notify_one();
  }

  [[nodiscard]] bool held_by_caller() const override { return monitor_.held_by_caller(); }
  [[nodiscard]] bool in_use() const override { return monitor_.in_use(); }
  [[nodiscard]] objmon::lock_state state() const override { return monitor_.state(); }
  [[nodiscard]] objmon::queue_lengths queued() const override { return monitor_.queued(); }

  [[nodiscard]] std::uint32_t identity_hash() const override {
    if constexpr (can.hashes) {
      return monitor_.identity_hash();
    } else {
      return 0;
    }
  }

 private:
  static constexpr abilities can = abilities_of<Monitor>;

  template <class... Args>
  objmon::wait_status wait_with(const Args&... args) {
    if constexpr (can.waits) {
      if (set_ == wait_set::own) {
        return monitor_.wait_for(args...);
      }
    }
    if constexpr (can.queues) {
      std::unique_lock borrowed{monitor_, std::defer_lock};
      return condition_.wait_for(borrowed, args...);
    } else {
      std::abort();
    }
  }

  Monitor monitor_;
  objmon::condition condition_;
  wait_set set_;
};

template <objmon::monitor_type Monitor>
std::unique_ptr<any_monitor> make_erased(wait_set set = wait_set::own) {
  return std::unique_ptr<any_monitor>{new erased_monitor<Monitor>{set}};
}

}  // namespace support
