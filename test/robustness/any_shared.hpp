// Conditional sections and shared mode with the type erased. They are apart from any_monitor, so
// that the many types of the conformance suite do not have to compile them.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>

#include <objmon/objmon.hpp>

namespace robustness {

class any_awaitable {
 public:
  using length = std::chrono::nanoseconds;
  using predicate = std::function<bool()>;

  any_awaitable() = default;
  any_awaitable(const any_awaitable&) = delete;
  any_awaitable& operator=(const any_awaitable&) = delete;
  virtual ~any_awaitable() = default;

  virtual void lock() = 0;
  virtual bool try_lock() = 0;
  virtual bool try_lock_for(length limit) = 0;
  virtual void unlock() = 0;

  virtual void lock_when(const predicate& ready) = 0;
  virtual bool lock_when_for(length limit, const predicate& ready) = 0;
  virtual void await(const predicate& ready) = 0;
  virtual bool await_for(length limit, const predicate& ready) = 0;

  /// These three use a condition if the type cannot wait.
  virtual objmon::wait_status wait_for(length limit) = 0;
  virtual void notify_one() = 0;
  virtual void notify_all() = 0;

  [[nodiscard]] virtual bool held_by_caller() const = 0;
  [[nodiscard]] virtual bool in_use() const = 0;
  [[nodiscard]] virtual objmon::queue_lengths queued() const = 0;
};

class any_shared : public any_awaitable {
 public:
  virtual void lock_shared() = 0;
  virtual bool try_lock_shared() = 0;
  virtual bool try_lock_shared_for(length limit) = 0;
  virtual void unlock_shared() = 0;

  virtual void lock_upgrade() = 0;
  virtual bool try_lock_upgrade() = 0;
  virtual void unlock_upgrade() = 0;
  virtual void unlock_upgrade_and_lock() = 0;
  virtual void unlock_and_lock_upgrade() = 0;
  virtual void unlock_and_lock_shared() = 0;

  [[nodiscard]] virtual bool is_read_by_caller() const = 0;

  /// Whether that thread has its turn, and sleeps until the readers have left. The public interface
  /// does not tell it from the threads that are queued behind it.
  [[nodiscard]] virtual bool is_drained_by(std::uint32_t context_id) const = 0;
  /// For a reader: whether its slot lets it in with no fence.
  [[nodiscard]] virtual bool is_armed_for_caller() const = 0;
};

template <objmon::monitor_type Monitor, class Interface = any_awaitable>
class erased_awaitable : public Interface {
 public:
  using length = any_awaitable::length;
  using predicate = any_awaitable::predicate;

  void lock() override { monitor.lock(); }
  bool try_lock() override { return monitor.try_lock(); }
  bool try_lock_for(length limit) override { return monitor.try_lock_for(limit); }
  void unlock() override { monitor.unlock(); }

  void lock_when(const predicate& ready) override { monitor.lock_when(std::cref(ready)); }
  bool lock_when_for(length limit, const predicate& ready) override {
    return monitor.lock_when_for(limit, std::cref(ready));
  }
  void await(const predicate& ready) override { monitor.await(std::cref(ready)); }
  bool await_for(length limit, const predicate& ready) override {
    return monitor.await_for(limit, std::cref(ready));
  }

  objmon::wait_status wait_for(length limit) override {
    if constexpr (has_wait_set) {
      return monitor.wait_for(limit);
    } else {
      std::unique_lock borrowed{monitor, std::defer_lock};
      return condition_.wait_for(borrowed, limit);
    }
  }
  void notify_one() override { wait_set().notify_one(); }
  void notify_all() override { wait_set().notify_all(); }

  [[nodiscard]] bool held_by_caller() const override { return monitor.held_by_caller(); }
  [[nodiscard]] bool in_use() const override { return monitor.in_use(); }
  [[nodiscard]] objmon::queue_lengths queued() const override { return monitor.queued(); }

 protected:
  Monitor monitor;

 private:
  static constexpr bool has_wait_set = Monitor::policies::waiting::is_allowed;

  auto& wait_set() {
    if constexpr (has_wait_set) {
      return monitor;
    } else {
      return condition_;
    }
  }

  objmon::condition condition_;
};

template <objmon::monitor_type Monitor>
class erased_shared final : public erased_awaitable<Monitor, any_shared> {
  using erased_awaitable<Monitor, any_shared>::monitor;

 public:
  void lock_shared() override { monitor.lock_shared(); }
  bool try_lock_shared() override { return monitor.try_lock_shared(); }
  bool try_lock_shared_for(any_shared::length limit) override {
    return monitor.try_lock_shared_for(limit);
  }
  void unlock_shared() override { monitor.unlock_shared(); }

  void lock_upgrade() override { monitor.lock_upgrade(); }
  bool try_lock_upgrade() override { return monitor.try_lock_upgrade(); }
  void unlock_upgrade() override { monitor.unlock_upgrade(); }
  void unlock_upgrade_and_lock() override { monitor.unlock_upgrade_and_lock(); }
  void unlock_and_lock_upgrade() override { monitor.unlock_and_lock_upgrade(); }
  void unlock_and_lock_shared() override { monitor.unlock_and_lock_shared(); }

  [[nodiscard]] bool is_read_by_caller() const override { return monitor.is_read_by_caller(); }

  [[nodiscard]] bool is_drained_by(std::uint32_t context_id) const override {
    const objmon::detail::locked_record inflated{&word()};
    return inflated.exists() && inflated->draining != nullptr &&
           inflated->draining->self.id == context_id;
  }

  [[nodiscard]] bool is_armed_for_caller() const override {
    const auto& slot = objmon::detail::own_reader_table().slot_for(&word());
    return slot.is_for(&word()) && slot.is_armed_for(objmon::detail::readers_of(word()).peek());
  }

 private:
  [[nodiscard]] const objmon::detail::lock_word& word() const {
    return objmon::detail::monitor_access::word(monitor);
  }
};

}  // namespace robustness
