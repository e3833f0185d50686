// What a test module offers to a host, which need not include objmon itself.
#pragma once

#include <cstdint>

/// Room for a monitor. All-zero bytes are an unlocked one.
struct monitor_bytes {
  std::uint32_t word = 0;
};

struct module_api {
  void (*lock)(monitor_bytes&);
  bool (*try_lock)(monitor_bytes&);
  void (*unlock)(monitor_bytes&);
  bool (*is_held)(monitor_bytes&);
  void (*wait)(monitor_bytes&);
  void (*notify)(monitor_bytes&);
  std::uint32_t (*visitors)(monitor_bytes&);
  std::uint32_t (*context_id)();
  /// Names the caller's context. False if it had a name already.
  bool (*take_name)();
  /// Until it is called with null, failures are counted there.
  void (*count_failures)(int*);
  /// Locks and unlocks a monitor of one class of bias::eager. True if that leaves it biased.
  bool (*use_eager)(monitor_bytes&);
  bool (*can_bias)();
};

using module_entry = const module_api*();
