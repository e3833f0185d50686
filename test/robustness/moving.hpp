// The workload in which mutators move the monitors that they use, and stop each other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <objmon/safepoint.hpp>

#include "robustness/round.hpp"
#include "runtime/moving.hpp"

namespace robustness {

/// Each worker is a mutator, and now and then the collector, also in the midst of a hold.
template <class Monitor>
class moving_load {
 public:
  static void run(round& r) {
    moving_load all{r};
    std::uint64_t visits = r.run([&all](worker& self) { all.work(self); });
    std::uint64_t handshakes = r.done.handshakes;
    for (const object& each : all.objects_) {
      visits -= each.visits;
      expect(!each.monitor->in_use());
    }
    for (const member& each : all.members_) {
      handshakes -= each.handshakes;
    }
    expect(visits == 0 && handshakes == 0);
  }

 private:
  struct object {
    moving::object<Monitor> monitor;
    objmon::condition changed;
    occupancy inside;
    std::uint64_t visits = 0;
  };

  struct member {
    objmon::context_handle context;  ///< Written while the world is stopped.
    occupancy stack;                 ///< For its own thread, or one that has stopped that.
    std::uint64_t handshakes = 0;
  };

  explicit moving_load(const round& r) : round_{r}, members_(static_cast<std::size_t>(r.threads)) {}

  void work(worker& self) {
    member& me = members_[static_cast<std::size_t>(self.id)];
    const objmon::mutator_scope scope;
    {
      const objmon::stop_the_world stop;
      me.context = objmon::this_context();
    }
    do {
      visit(self, objects_[below(objects_.size(), self.random)]);
      use_stack(me, self);
      interfere(self);
    } while (!round_.is_over());
    meet(self);
    objmon::assert_no_locks_held();
  }

  void visit(worker& self, object& target) {
    self.done.count(target.inside.is_occupied());
    if (!self.one_in(8)) {
      target.monitor->lock();
    } else if (!target.monitor->try_lock_for(self.moment())) {
      return;
    }
    const std::uint32_t levels = 1 + below(3, self.random);
    for (std::uint32_t level = 1; level < levels; ++level) {
      target.monitor->lock();
    }
    if (self.one_in(4)) {
      wait(self, target);
    }
    target.inside.come_in();
    const std::uint64_t before = target.visits;
    interfere(self);
    target.visits = before + 1;
    ++self.visits;
    target.inside.go_out();
    self.one_in(2) ? target.monitor->notify_all() : target.changed.notify_one();
    expect(target.monitor->depth() == levels && target.monitor->owner() == objmon::this_context());
    for (std::uint32_t level = 0; level < levels; ++level) {
      target.monitor->unlock();
    }
  }

  static void wait(worker& self, object& target) {
    self.done.count(true);
    ++self.done.waits;
    const auto has_changed = [&target, before = target.visits] { return target.visits != before; };
    const unsigned form = below(3, self.random);
    if (form == 0) {
      target.monitor->wait_for(self.moment(), has_changed);
    } else if (form == 1) {
      target.changed.wait_for(*target.monitor, self.moment(), has_changed);
    } else {
      target.monitor->await_for(self.moment(), has_changed);
    }
  }

  /// With no time limit, so that a wake-up which a move has lost stalls the round.
  void meet(worker& self) {
    object& place = objects_[0];
    objmon::handle_locker hold{place.monitor.handle()};
    const auto is_complete = [this] { return arrived_ == round_.threads; };
    ++arrived_;
    collect(self);
    if (is_complete()) {
      hold.notify_all();
      place.changed.notify_all();
    } else if (self.id % 3 == 0) {
      hold.wait(is_complete);
    } else if (self.id % 3 == 1) {
      place.changed.wait(hold, is_complete);
    } else {
      hold.await(is_complete);
    }
    collect(self);
  }

  void interfere(worker& self) {
    const unsigned choice = below(32, self.random);
    if (choice == 0) {
      collect(self);
    } else if (choice < 4) {
      stop_one(self, members_[below(members_.size(), self.random)]);
    } else if (choice < 8) {
      const objmon::safe_region region;
      self.stall();
    } else {
      objmon::safepoint_poll();
    }
  }

  void collect(worker& self) {
    const objmon::stop_the_world stop;
    for (object& each : objects_) {
      self.done.moves += each.monitor->in_use() ? 1U : 0U;
      expect(each.monitor.move());
    }
    use_stack(members_[below(members_.size(), self.random)], self);
  }

  static void stop_one(worker& self, member& target) {
    const objmon::context_handle context = target.context;
    objmon::handshake(context, [&] {
      use_stack(target, self);
      ++target.handshakes;
      ++self.done.handshakes;
    });
  }

  static void use_stack(member& owner, worker& self) {
    owner.stack.come_in();
    if (self.one_in(16)) {
      self.stall();
    }
    owner.stack.go_out();
  }

  const round& round_;
  std::array<object, 2> objects_;
  std::vector<member> members_;
  int arrived_ = 0;
};

struct movable_candidate {
  const char* title;
  void (*run)(round&);

  [[nodiscard]] std::string name() const { return title; }

  static std::span<const movable_candidate> all() {
    using objmon::basic_object_monitor;
    static constexpr std::array types{
        movable_candidate{"object_monitor", &moving_load<objmon::object_monitor>::run},
        movable_candidate{"bias::earned<1>",
                          &moving_load<basic_object_monitor<objmon::bias::earned<1>>>::run},
    };
    return types;
  }
};

}  // namespace robustness
