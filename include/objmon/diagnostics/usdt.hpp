// An observer that fires static probes under the provider `objmon`, for gdb, perf and bpftrace.
#pragma once

#include <sys/sdt.h>

#include <objmon/policy/observe.hpp>

namespace objmon {

/// An `observer` that fires static probes under the provider `objmon`, for gdb, perf and bpftrace.
/// It exists where `<sys/sdt.h>` is installed. Each probe has its event's name, and the event's
/// fields as its arguments, with enumerations as numbers. An uncontended lock passes no probe.
struct usdt {
  static void on(const lock_event::contended_enter& e) noexcept {
    STAP_PROBE3(objmon, contended_enter, e.monitor, e.owner, int{e.timed});
  }
  static void on(const lock_event::contended_entered& e) noexcept {
    STAP_PROBE4(objmon, contended_entered, e.monitor, e.owner, e.time_lost, int{e.timed_out});
  }
  static void on(const lock_event::contended_exit& e) noexcept {
    STAP_PROBE1(objmon, contended_exit, e.monitor);
  }
  static void on(const lock_event::wait& e) noexcept {
    STAP_PROBE2(objmon, wait, e.monitor, int{e.timed});
  }
  static void on(const lock_event::waited& e) noexcept {
    STAP_PROBE3(objmon, waited, e.monitor, static_cast<int>(e.status), e.duration);
  }
  static void on(const lock_event::notify& e) noexcept {
    STAP_PROBE3(objmon, notify, e.monitor, static_cast<int>(e.kind), e.waiters);
  }
  static void on(const lock_event::inflate& e) noexcept {
    STAP_PROBE2(objmon, inflate, e.monitor, static_cast<int>(e.cause));
  }
  static void on(const lock_event::deflate& e) noexcept { STAP_PROBE1(objmon, deflate, e.monitor); }
  static void on(const lock_event::bias_granted& e) noexcept {
    STAP_PROBE1(objmon, bias_granted, e.monitor);
  }
  static void on(const lock_event::bias_revoked& e) noexcept {
    STAP_PROBE1(objmon, bias_revoked, e.monitor);
  }
  static void on(const lock_event::bulk_rebias& e) noexcept {
    STAP_PROBE1(objmon, bulk_rebias, e.monitor);
  }
  static void on(const lock_event::bulk_revoke& e) noexcept {
    STAP_PROBE1(objmon, bulk_revoke, e.monitor);
  }
};

}  // namespace objmon
