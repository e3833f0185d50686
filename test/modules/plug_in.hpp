// Loads and unloads a test module, on POSIX or on Windows.
#pragma once

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#endif

#include "modules/module.hpp"
#include "support/threads.hpp"

class plug_in {
 public:
  explicit plug_in(const char* path) : path_{path} { load(); }

  void load() {
#ifdef _WIN32
    handle_ = LoadLibraryA(path_);
    auto* entry = reinterpret_cast<void*>(GetProcAddress(handle_, "test_module"));
#else
    handle_ = dlopen(path_, RTLD_NOW | RTLD_LOCAL);
    void* entry = handle_ != nullptr ? dlsym(handle_, "test_module") : nullptr;
#endif
    if (entry == nullptr) {
      support::give_up("the plug-in does not load");
    }
    api_ = reinterpret_cast<module_entry*>(entry)();
  }

  /// False if something keeps it in memory.
  [[nodiscard]] bool unload() {
#ifdef _WIN32
    FreeLibrary(handle_);
    return GetModuleHandleA(path_) == nullptr;
#else
    dlclose(handle_);
    return dlopen(path_, RTLD_NOW | RTLD_NOLOAD) == nullptr;
#endif
  }

  const module_api& operator*() const { return *api_; }
  const module_api* operator->() const { return api_; }

 private:
  const char* path_;
#ifdef _WIN32
  HMODULE handle_ = nullptr;
#else
  void* handle_ = nullptr;
#endif
  const module_api* api_ = nullptr;
};
