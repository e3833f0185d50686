// The body of basic_object_monitor::move_to: what may move, misuse, and the short way when idle.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor.hpp>
#include <objmon/runtime/catch_up.hpp>
#include <objmon/runtime/relocation.hpp>
#include <objmon/tables/name_table.hpp>

namespace objmon::detail {

/// Reports all but a thread that is not stopped, which a collector has to expect.
[[nodiscard]] inline bool check_move(move_result result, const void* from,
                                     const void* to) noexcept {
  if (result == move_result::target_in_use) {
    report({failure_cause::runtime_misuse, to, "move_to onto a monitor that is in use"});
  } else if (result == move_result::out_of_memory) {
    report_fatal(failure_cause::out_of_memory, from);
  }
  return result == move_result::moved;
}

/// The quickest test that nothing is kept by either address. It calls nothing, so that a
/// collector's loop saves no registers for it. It reads the source's word into `value`.
[[nodiscard]] OBJMON_INLINE bool are_plainly_idle(const lock_word& from, word_value& value,
                                                  const lock_word& to) noexcept {
  auto& state = platform::process_wide<process_state>();
  const auto census_of = [&state](const lock_word& word) -> const record_census& {
    return state.buckets[lock_word::index_of(&word, platform::limits.buckets)].census;
  };
  const record_census& source = census_of(from);
  const std::uint32_t stamp = source.stamp();
  value = from.load_to_move();
  return OBJMON_USUALLY(value.is(tag::free)) && OBJMON_USUALLY(source.is_empty_since(stamp)) &&
         OBJMON_USUALLY(to.load().is(tag::free)) && OBJMON_USUALLY(census_of(to).is_empty()) &&
         OBJMON_USUALLY(state.diagnostics.load(arch::relaxed) == nullptr);
}

/// The same, though either word may be biased, and other monitors may have records or names.
[[nodiscard]] inline bool are_idle(const lock_word& from, word_value& value,
                                   const lock_word& to) noexcept {
  if (find_holder(to, to.load()) != nullptr || bucket_for(&to).may_have_record(&to)) {
    return false;
  }
  const locked_record inflated{&from};
  value = from.load_to_move();
  const bool may_have_name =
      has_part(part::names) && name_table::at(name_table::index_of(&from)).first != nullptr;
  // The word is read again, since a running owner may have turned its biased hold into a thin one.
  return !inflated.exists() && find_holder(from, value) == nullptr && from.load() == value &&
         !may_have_name;
}

template <class Monitor>
struct monitor_mover {
  static_assert(!Monitor::policies::inherits,
                "objmon: move_to cannot move a queue::priority_inherit monitor, whose address the "
                "kernel keeps. Pin it while it is in_use(), and otherwise copy its bytes");
  static_assert(!Monitor::policies::shares,
                "objmon: move_to cannot move a sharing::allowed monitor, whose readers keep its "
                "address. Pin it while it is in_use(), and otherwise copy its bytes");
  static_assert(!Monitor::policies::rank::is_by_address,
                "objmon: move_to cannot move a monitor that is ranked by_address, since that would "
                "change its place in the order");

  OBJMON_INLINE static bool move(Monitor& from, Monitor& to) noexcept {
    const std::uint32_t header = from.header_.save();
    if (!current_context().runtime.acts_for_stopped_world || from.header_.is_forwarding(header))
        [[unlikely]] {
      return report_misuse(from);
    }
    word_value value{0};
    if (!are_plainly_idle(from.word_, value, to.word_)) [[unlikely]] {
      return &from == &to || move_slowly(from, to);
    }
    to.word_.release(value);
    arrive(&from, to, header);
    return true;
  }

 private:
  OBJMON_COLD static bool report_misuse(const Monitor& from) noexcept {
    report({failure_cause::runtime_misuse, &from,
            current_context().runtime.acts_for_stopped_world
                ? "move_to from a monitor that has been forwarded"
                : "move_to by a thread that has neither a stop_the_world nor a gc_worker_scope"});
    return false;
  }

  OBJMON_OUT_OF_LINE static bool move_slowly(Monitor& from, Monitor& to) noexcept {
    const std::uint32_t header = from.header_.save();
    if (word_value value{0}; are_idle(from.word_, value, to.word_)) {
      to.word_.release(unheld_at(to.word_, value));
      arrive(&from, to, header);
      return true;
    }
    const auto source = reinterpret_cast<std::uintptr_t>(&from);
    const auto target = reinterpret_cast<std::uintptr_t>(&to);
    const bool overlap = (source < target ? target - source : source - target) < sizeof(Monitor);
    const bool has_no_word = overlap || to.header_.is_forwarded();
    if (!check_move(relocation{place_of(from), place_of(to), has_no_word}.run(), &from, &to)) {
      return false;
    }
    arrive(&from, to, header);
    catch_up_with_moves(current_context());
    return true;
  }

  OBJMON_INLINE static void arrive(const void* from, Monitor& to, std::uint32_t header) noexcept {
    to.header_.restore(header);
    order_learner::forget(to.word_);
    if constexpr (keeps_history<typename Monitor::policies::algorithm>) {
      history_keeper<Monitor>::move(static_cast<const lock_word*>(from), &to.word_);
    }
    Monitor::observation::after_move(to.word_, from);
  }

  static monitor_place place_of(Monitor& monitor) noexcept {
    const monitor_ref whole = monitor.ref(safepoint_mode::checked);
    return {&whole.word, whole.embedded};
  }
};

}  // namespace objmon::detail
