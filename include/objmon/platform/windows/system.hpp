// The calls that the Windows port makes, declared without <windows.h> and in agreement with it.
#pragma once

#include <boost/winapi/basic_types.hpp>
#include <boost/winapi/dll.hpp>
#include <boost/winapi/file_mapping.hpp>
#include <boost/winapi/get_current_process.hpp>
#include <boost/winapi/get_current_process_id.hpp>
#include <boost/winapi/get_current_thread.hpp>
#include <boost/winapi/get_last_error.hpp>
#include <boost/winapi/get_proc_address.hpp>
#include <boost/winapi/get_process_times.hpp>
#include <boost/winapi/handles.hpp>
#include <boost/winapi/page_protection_flags.hpp>
#include <boost/winapi/system.hpp>
#include <boost/winapi/thread.hpp>
#include <boost/winapi/timers.hpp>
#include <boost/winapi/tls.hpp>
#include <boost/winapi/wait.hpp>
#include <boost/winapi/wait_on_address.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/time.hpp>

#ifdef _MSC_VER
#pragma comment(lib, "synchronization")
#endif

// Those that Boost.WinAPI lacks.
// NOLINTBEGIN(readability-identifier-naming): the names are the system's
extern "C" {
__declspec(dllimport) void __stdcall FlushProcessWriteBuffers();
__declspec(dllimport) int __stdcall GetThreadPriority(void*);
__declspec(dllimport) void __stdcall SetLastError(boost::winapi::DWORD_);
__declspec(dllimport) void* __stdcall VirtualAlloc(void*, boost::winapi::SIZE_T_,
                                                   boost::winapi::DWORD_, boost::winapi::DWORD_);
__declspec(dllimport) int __stdcall VirtualFree(void*, boost::winapi::SIZE_T_,
                                                boost::winapi::DWORD_);
}
// NOLINTEND(readability-identifier-naming)

namespace objmon::ports {

namespace win = boost::winapi;

/// Callers of a lock expect it to leave GetLastError alone.
class preserved_last_error {
 public:
  preserved_last_error() = default;
  preserved_last_error(const preserved_last_error&) = delete;
  preserved_last_error& operator=(const preserved_last_error&) = delete;
  ~preserved_last_error() { SetLastError(saved_); }

 private:
  win::DWORD_ saved_ = win::GetLastError();
};

struct windows_system {
  static nanoseconds now() noexcept {
    win::LARGE_INTEGER_ ticks{};
    win::LARGE_INTEGER_ rate{};
    win::QueryPerformanceCounter(&ticks);
    win::QueryPerformanceFrequency(&rate);
    return ticks.QuadPart / rate.QuadPart * second +
           ticks.QuadPart % rate.QuadPart * second / rate.QuadPart;
  }

  static void yield() noexcept { win::SwitchToThread(); }

  /// In whole milliseconds, rounded up. It may still return early.
  static void wait(arch::atomic<std::uint32_t>& word, std::uint32_t value,
                   nanoseconds at) noexcept {
    const preserved_last_error preserved;
    if (const nanoseconds length = detail::earlier(at - now(), 86'400 * second); length > 0) {
      const auto timeout = static_cast<win::DWORD_>((length + millisecond - 1) / millisecond);
      win::WaitOnAddress(&word, &value, sizeof value, timeout);
    }
  }

  static void wake_one(arch::atomic<std::uint32_t>& word) noexcept {
    win::WakeByAddressSingle(&word);
  }

  static void* allocate(std::size_t bytes) noexcept {
    constexpr win::DWORD_ reserve_and_commit = 0x3000;
    return VirtualAlloc(nullptr, bytes, reserve_and_commit, win::PAGE_READWRITE_);
  }

  static void deallocate(void* pages, std::size_t /*bytes*/) noexcept {
    constexpr win::DWORD_ release = 0x8000;
    VirtualFree(pages, 0, release);
  }

  static void print_error(const char* text) noexcept {
    std::fputs(text, stderr);
    std::fflush(stderr);
  }

  [[noreturn]] static void abort() noexcept { std::abort(); }
};

}  // namespace objmon::ports
