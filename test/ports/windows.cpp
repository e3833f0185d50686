// What is particular to the Windows port.
#include <objmon/objmon.hpp>

#if defined(_WINDOWS_) || defined(min) || defined(max) || defined(ERROR) || defined(WINAPI) || \
    defined(near) || defined(interface) || defined(GetMessage)
#error "objmon leaks <windows.h>"
#endif

#include <doctest/doctest.h>
#include <windows.h>
#include <winternl.h>

#include <chrono>
#include <cstddef>

#include "support/states.hpp"

using namespace std::chrono_literals;

static_assert(offsetof(TEB, TlsSlots) == 0x1480 && sizeof(TEB::TlsSlots) == 64 * sizeof(void*));

TEST_CASE("locking and waiting leave GetLastError alone, from a thread's first use on") {
  objmon::object_monitor monitor;
  objmon::object_monitor taken;
  const support::held_elsewhere holder{taken};
  CHECK(support::on_another_thread([&] {
          SetLastError(1234);
          monitor.lock();
          (void)monitor.wait_for(1ms);
          (void)taken.try_lock_for(1ms);
          monitor.unlock();
          return GetLastError();
        }) == 1234);
}

TEST_CASE("timeouts are never early, though the system counts in milliseconds") {
  objmon::object_monitor monitor;
  const objmon::monitor_locker lock{monitor};
  for (auto length = 100us; length < 5ms; length += 450us) {
    const auto start = std::chrono::steady_clock::now();
    CHECK(monitor.wait_for(length) == objmon::wait_status::timeout);
    CHECK(std::chrono::steady_clock::now() - start >= length);
  }
}

TEST_CASE("monitors are biased on Windows, and stay thin under Wine") {
  const bool is_wine = GetProcAddress(GetModuleHandleA("ntdll"), "wine_get_version") != nullptr;
  objmon::basic_object_monitor<objmon::bias::earned<1>> monitor;
  support::lock_and_unlock(monitor);
  CHECK(monitor.state() == (is_wine ? objmon::lock_state::unlocked : objmon::lock_state::biased));
}
