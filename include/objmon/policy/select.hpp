// Turns a list of policies, in any order, into one choice for each family.
#pragma once

#include <concepts>
#include <type_traits>

#include <objmon/engine/inherit/compact.hpp>
#include <objmon/engine/inherit/engine.hpp>
#include <objmon/engine/policy_concepts.hpp>
#include <objmon/engine/shared/engine.hpp>
#include <objmon/engine/tiered/engine.hpp>
#include <objmon/policy/bias.hpp>
#include <objmon/policy/capability.hpp>
#include <objmon/policy/header.hpp>
#include <objmon/policy/inflate.hpp>
#include <objmon/policy/observe.hpp>
#include <objmon/policy/ordering.hpp>
#include <objmon/policy/queue.hpp>
#include <objmon/policy/rank.hpp>
#include <objmon/policy/safepoint_check.hpp>
#include <objmon/policy/spin.hpp>
#include <objmon/policy/spin_adaptive.hpp>

namespace objmon::detail {

template <class P>
concept has_known_family =
    policy_of<P, family::spin> || policy_of<P, family::queue> || policy_of<P, family::bias> ||
    policy_of<P, family::inflate> || policy_of<P, family::recursion> ||
    policy_of<P, family::waiting> || policy_of<P, family::header> || policy_of<P, family::rank> ||
    policy_of<P, family::safepoint_check> || policy_of<P, family::ordering> ||
    policy_of<P, family::observe> || policy_of<P, family::sharing> || policy_of<P, family::holds>;

/// Instantiated for its assertions, so that the error names the type at fault.
template <class P>
constexpr bool check_policy() noexcept {
  static_assert(has_known_family<P>,
                "objmon: unknown policy. Pass a member of spin::, queue::, bias:: and so on, or a "
                "type with `using family = objmon::family::...`");
  // An assertion in the policy's own class would make clang discard it, and blame all its users.
  if constexpr (requires { P::check_parameters(); }) {
    P::check_parameters();
  }
  if constexpr (policy_of<P, family::spin>) {
    static_assert(hook::next<P>,
                  "objmon: a spin policy needs `static spin_step next(spin_state&)`");
    static_assert(hook::learn<P>,
                  "objmon: a spin policy needs `static void learn(spin_state&, spin_outcome)`");
    return spin_policy<P>;
  } else if constexpr (policy_of<P, family::queue>) {
    static_assert(hook::arrive<P>,
                  "objmon: a queue policy needs `static void arrive(entry_queue&, waiter&)`");
    static_assert(hook::notified<P>,
                  "objmon: a queue policy needs "
                  "`static notify_outcome notified(entry_queue&, waiter&, notify_kind)`");
    static_assert(hook::pick<P>,
                  "objmon: a queue policy needs `static waiter& pick(entry_queue&)`");
    static_assert(
        hook::patience<P>,
        "objmon: a queue policy needs `static constexpr nanoseconds patience`, 0 or more");
    return queue_policy<P>;
  } else if constexpr (policy_of<P, family::bias>) {
    static_assert(hook::trigger<P>,
                  "objmon: a bias policy needs `static constexpr bias_trigger trigger`");
    static_assert(hook::stamp<P>, "objmon: a bias policy needs `static uint32_t stamp()`");
    static_assert(hook::on_acquire<P>,
                  "objmon: a bias policy needs `static bias_move on_acquire(uint32_t streak)`");
    static_assert(hook::on_revoke<P>,
                  "objmon: a bias policy needs `static revocation on_revoke(uint32_t stamp)`");
    return bias_policy<P>;
  } else if constexpr (policy_of<P, family::inflate>) {
    static_assert(hook::should_inflate<P>,
                  "objmon: an inflate policy needs `static bool should_inflate(contention)`");
    static_assert(hook::storage<P>,
                  "objmon: an inflate policy needs `using storage =` lent_storage, "
                  "embedded_storage or void");
    return inflate_policy<P>;
  } else {
    return has_known_family<P>;
  }
}

/// A well-formed member of the family. Anything else is reported once, and otherwise ignored.
template <class P, class Family>
concept usable_as = policy_of<P, Family> && (!policy_of<P, family::spin> || spin_policy<P>) &&
                    (!policy_of<P, family::queue> || queue_policy<P>) &&
                    (!policy_of<P, family::bias> || bias_policy<P>) &&
                    (!policy_of<P, family::inflate> || inflate_policy<P>);

template <class Family, class Default, class... Policies>
struct choose {
  using type = Default;
};

template <class Family, class Default, class First, class... Rest>
struct choose<Family, Default, First, Rest...>
    : std::conditional_t<usable_as<First, Family>, std::type_identity<First>,
                         choose<Family, Default, Rest...>> {};

template <class P>
concept well_formed_policy = has_known_family<P> && usable_as<P, typename P::family>;

template <class A, class B>
concept same_family = policy_of<A, typename B::family>;

template <class P, class... Policies>
inline constexpr bool is_alone_in_family = (int{same_family<P, Policies>} + ... + 0) <= 1;

using kernel_engine =
    std::conditional_t<has_waiter_roll, compact_engine<platform>, inheriting_engine>;

/// The choices, whether or not they are valid. A default gives way to what was chosen.
template <class PortDefaults, class... Policies>
struct choices_under;

template <class... PortDefaults, class... Policies>
struct choices_under<default_policies<PortDefaults...>, Policies...> {
  template <class Family, class Default>
  using chosen_or = typename choose<Family, Default, Policies..., PortDefaults...>::type;

  template <class Family>
  static constexpr bool chose = (policy_of<Policies, Family> || ...);

  using queue = chosen_or<family::queue, objmon::queue::barging>;
  static constexpr bool strict = queue::patience == 0;
  static constexpr bool inherits = std::derived_from<queue, objmon::queue::priority_inherit>;

  using spin = chosen_or<family::spin,
                         std::conditional_t<inherits, objmon::spin::none, objmon::spin::adaptive>>;

  // A thread that spins before it queues would have no place in a strict order.
  using inflate =
      chosen_or<family::inflate, std::conditional_t<strict, objmon::inflate::on_contention,
                                                    objmon::inflate::after_spin>>;
  static constexpr bool embeds_record = std::same_as<typename inflate::storage, embedded_storage>;
  static constexpr bool inflates = !std::same_as<typename inflate::storage, void>;

  using bias =
      chosen_or<family::bias, std::conditional_t<strict || embeds_record, objmon::bias::none,
                                                 objmon::bias::earned<>>>;
  static constexpr bool biases = bias::trigger != bias_trigger::never;

  using recursion = chosen_or<family::recursion, objmon::recursion::allowed>;
  using waiting = chosen_or<family::waiting, capability<family::waiting, inflates>>;
  using header = chosen_or<family::header, objmon::header::none>;
  using rank = chosen_or<family::rank, unranked>;
  using safepoint_check = chosen_or<family::safepoint_check, objmon::safepoint_check::per_call>;
  using ordering = chosen_or<family::ordering, objmon::ordering::acquire_release>;
  using observe = chosen_or<family::observe, objmon::observe<>>;
  using sharing = chosen_or<family::sharing, objmon::sharing::forbidden>;
  using holds = chosen_or<family::holds, objmon::holds::unlisted>;
  static constexpr bool shares = sharing::is_allowed;

  using algorithm = detail::algorithm<spin, queue, bias, inflate>;
  using engine =
      std::conditional_t<shares, sharing_engine<algorithm>,
                         std::conditional_t<inherits, kernel_engine, tiered_engine<algorithm>>>;

  static constexpr bool has_duplicates = !(is_alone_in_family<Policies, Policies...> && ...);
  static constexpr bool bias_overtakes_queue = biases && strict;
  static constexpr bool bias_bypasses_record = biases && embeds_record;
  static constexpr bool waits_without_queue = !inflates && waiting::is_allowed;
  static constexpr bool orders_without_queue = !inflates && chose<family::queue>;
  static constexpr bool neither_spins_nor_queues =
      !inflates && std::same_as<spin, objmon::spin::none>;
  static constexpr bool bypasses_kernel =
      inherits && !(std::same_as<spin, objmon::spin::none> &&
                    std::same_as<inflate, objmon::inflate::on_contention>);
  static constexpr bool lacks_kernel = inherits && !inheriting_port<platform>;
  static constexpr bool shares_without_queue = shares && (inherits || !inflates);
  static constexpr bool lacks_seats = shares && platform::limits.reader_seats == 0;
  static constexpr bool drops_inheritance = false;
  static constexpr bool cannot_list =
      holds::is_listed && (shares || inherits || !platform::limits.runtimes);

  static constexpr bool valid = (well_formed_policy<Policies> && ...) && !has_duplicates &&
                                !bias_overtakes_queue && !bias_bypasses_record &&
                                !waits_without_queue && !orders_without_queue &&
                                !neither_spins_nor_queues && !bypasses_kernel && !lacks_kernel &&
                                !shares_without_queue && !lacks_seats && !cannot_list;
};

template <class Port>
concept inherits_by_default = choices_under<typename Port::defaults>::inherits;

/// A port's own defaults stand together, unless one of them conflicts with what was chosen.
/// Inheritance gives way only to a queue that is named, or where there is no queue to name.
template <class Port, class... Policies>
struct choices_on : choices_under<default_policies<>, Policies...> {
  using usual = choices_under<default_policies<>, Policies...>;

  static constexpr bool drops_inheritance = inherits_by_default<Port> && usual::valid &&
                                            !usual::template chose<family::queue> &&
                                            usual::inflates && !usual::shares;
  static constexpr bool valid = usual::valid && !drops_inheritance;
};

template <class Port, class... Policies>
  requires choices_under<typename Port::defaults, Policies...>::valid
struct choices_on<Port, Policies...> : choices_under<typename Port::defaults, Policies...> {};

template <class... Policies>
using choices = choices_on<platform, Policies...>;

/// The choices, with one assertion for each way in which they can be wrong.
template <class... Policies>
struct select : choices<Policies...> {
  using chosen = choices<Policies...>;

  static constexpr bool each_is_checked = (check_policy<Policies>() & ... & true);
  static_assert(each_is_checked || !chosen::valid);

  static_assert(!chosen::has_duplicates, "objmon: two policies of one family. Keep one of them");
  static_assert(!chosen::bias_overtakes_queue,
                "objmon: conflicting policies. A strict queue (fifo, priority) cannot have bias: "
                "drop the bias policy");
  static_assert(!chosen::bias_bypasses_record,
                "objmon: conflicting policies. inflate::always cannot have bias: drop one of them");
  static_assert(!chosen::waits_without_queue,
                "objmon: conflicting policies. inflate::never cannot wait: drop waiting::allowed");
  static_assert(!chosen::orders_without_queue,
                "objmon: conflicting policies. inflate::never has no queue: drop the queue policy");
  static_assert(!chosen::neither_spins_nor_queues,
                "objmon: conflicting policies. inflate::never only spins: drop spin::none");
  static_assert(!chosen::bypasses_kernel,
                "objmon: conflicting policies. queue::priority_inherit goes straight to the "
                "kernel: drop the spin and inflate policies");
  static_assert(!chosen::drops_inheritance,
                "objmon: a spin, bias or inflate policy cannot keep this port's priority "
                "inheritance. To do without it, also name a queue, such as queue::priority");
  static_assert(!chosen::lacks_kernel,
                "objmon: this port has no mutex with priority inheritance, so it has no "
                "queue::priority_inherit. queue::priority orders entrants without it");
  static_assert(
      !chosen::shares_without_queue,
      "objmon: conflicting policies. sharing::allowed needs the library's own queue: drop "
      "inflate::never or queue::priority_inherit");
  static_assert(
      !chosen::cannot_list,
      "objmon: conflicting policies. holds::listed needs a port with runtimes, and cannot "
      "have sharing::allowed or queue::priority_inherit");
  static_assert(!chosen::lacks_seats,
                "objmon: this port leaves no room for shared mode (platform_limits::reader_seats), "
                "which has no priority inheritance");
};

}  // namespace objmon::detail

namespace objmon {

/// Whether `basic_object_monitor<Policies...>` compiles.
template <class... Policies>
concept valid_policies = detail::choices<Policies...>::valid;

}  // namespace objmon
