// Windows 8 and later: WaitOnAddress, FlushProcessWriteBuffers, and one TLS index for all DLLs.
#pragma once

#include <cstdint>
#include <cstdio>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/platform/address_wait.hpp>
#include <objmon/platform/concept.hpp>
#include <objmon/platform/module.hpp>
#include <objmon/platform/one_state.hpp>
#include <objmon/platform/windows/system.hpp>
#include <objmon/util/create_once.hpp>

#if defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
#include <intrin.h>
#endif

#define OBJMON_DEFINE_MODULE(Bound, layout) OBJMON_DEFINE_MODULE_RECORD(layout, nullptr)

namespace objmon::ports {

/// The root's address is kept in a named mapping, which lasts as long as the process.
struct windows_modules : windows_system {
  struct threads {
    threads() noexcept {
      if (index == win::TLS_OUT_OF_INDEXES_) {
        one_state<windows_modules>::fail("objmon: the process has no TLS index left\n");
      }
    }
    threads(const threads&) = delete;
    threads& operator=(const threads&) = delete;
    ~threads() { win::TlsFree(index); }

    win::DWORD_ index = win::TlsAlloc();
  };

  static constexpr std::uint32_t variant = 4;

  static void* find_root() noexcept { return offer_root(nullptr); }

  static void* offer_root(void* root) noexcept {
    const preserved_last_error preserved;
    // With the time of creation, since a process id is reused.
    win::FILETIME_ times[4]{};
    win::GetProcessTimes(win::GetCurrentProcess(), times, times + 1, times + 2, times + 3);
    char name[48];
    std::snprintf(name, sizeof name, "Local\\objmon-%lx-%lx-%lx", win::GetCurrentProcessId(),
                  times[0].dwHighDateTime, times[0].dwLowDateTime);
    SetLastError(0);
    void* mapping = win::create_file_mapping(win::INVALID_HANDLE_VALUE_, nullptr,
                                             win::PAGE_READWRITE_, 0, sizeof(void*), name);
    constexpr win::DWORD_ already_exists = 183;
    const bool existed = win::GetLastError() == already_exists;
    void* view = win::MapViewOfFile(mapping, win::FILE_MAP_WRITE_, 0, 0, 0);
    if (view == nullptr) {
      one_state<windows_modules>::fail("objmon: the system refuses a named mapping\n");
    }
    void* agreed = detail::fill_once(*static_cast<arch::atomic<void*>*>(view), root);
    win::UnmapViewOfFile(view);
    // The name lasts only while a handle is open, so its creator's stays open.
    if (existed) {
      win::CloseHandle(mapping);
    }
    return agreed;
  }

  static void keep_root(void* /*root*/) noexcept {}
};

/// A thread's handle is signalled after its last destructor has run.
class handle_life {
 public:
  void begin() noexcept {
    constexpr win::DWORD_ synchronize = 0x10'0000;
    void* process = win::GetCurrentProcess();
    win::DuplicateHandle(process, win::GetCurrentThread(), process, &thread_, synchronize, 0, 0);
  }

  [[nodiscard]] bool has_ended() noexcept {
    if (thread_ == nullptr || win::WaitForSingleObject(thread_, 0) != win::WAIT_OBJECT_0_) {
      return false;
    }
    win::CloseHandle(thread_);
    thread_ = nullptr;
    return true;
  }

 private:
  void* thread_ = nullptr;
};

class windows_port : public windows_system {
 public:
  static constexpr platform_limits limits{.fibers = true};

  using lock = address_lock<windows_system>;
  using semaphore = address_semaphore<windows_system>;
  using life = handle_life;

  template <class T>
  OBJMON_INLINE static T& current() noexcept {
    void* bound = load_slot(state::joined().threads.index);
    return bound != nullptr ? *static_cast<T*>(bound) : unbound<T>;
  }

  template <class T>
  static void bind(T& object) noexcept {
    if (win::TlsSetValue(state::joined().threads.index, &object) == 0) {
      state::fail("objmon: no memory for a thread's TLS slot\n");
    }
  }

  template <class T>
  static T& process_wide() noexcept {
    return state::object<T>();
  }

  static bool start(void (*on_load)(), void (* /*in_fork_child*/)()) noexcept {
    on_load();
    return true;
  }

  static bool is_multiprocessor() noexcept {
    win::SYSTEM_INFO_ system{};
    win::GetSystemInfo(&system);
    return system.dwNumberOfProcessors > 1;
  }

  static int priority() noexcept { return GetThreadPriority(win::GetCurrentThread()); }

  /// Wine's FlushProcessWriteBuffers either does nothing or hides its failures.
  static bool enable_heavy_fence() noexcept {
    const preserved_last_error preserved;
    return win::get_proc_address(win::get_module_handle("ntdll.dll"), "wine_get_version") ==
           nullptr;
  }

  static bool heavy_fence() noexcept {
    FlushProcessWriteBuffers();
    return true;
  }

 private:
  using state = one_state<windows_modules>;

  OBJMON_OUT_OF_LINE static void* load_slot_by_call(win::DWORD_ index) noexcept {
    const preserved_last_error preserved;
    return win::TlsGetValue(index);
  }

  /// On x64 the first 64 slots are TEB::TlsSlots, which <winternl.h> publishes.
  OBJMON_INLINE static void* load_slot(win::DWORD_ index) noexcept {
    [[maybe_unused]] const win::DWORD_ offset = 0x1480 + 8 * index;
#if defined(_MSC_VER) && defined(_M_X64) && !defined(_M_ARM64EC)
    if (index < 64) [[likely]] {
      return reinterpret_cast<void*>(__readgsqword(offset));
    }
#elif defined(__x86_64__) && !defined(_MSC_VER)
    if (index < 64) [[likely]] {
      void* value = nullptr;
      asm volatile("{mov %%gs:(%1), %0|mov %0, gs:[%1]}"
                   : "=r"(value)
                   : "r"(std::uint64_t{offset}));
      return value;
    }
#endif
    return load_slot_by_call(index);
  }
};

}  // namespace objmon::ports
