// What the tests of dumps and deadlock reports share.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include <objmon/diagnostics.hpp>

#include "support/child.hpp"
#include "support/threads.hpp"

namespace dump_tests {

using ids = std::vector<std::uint32_t>;

inline bool contains(const std::string& text, const std::string& piece) {
  return text.find(piece) != std::string::npos;
}

inline const objmon::context_report& thread_named(const objmon::snapshot& all,
                                                  const std::string& name) {
  for (const auto& [id, thread] : all.contexts) {
    if (thread.name == name) {
      return thread;
    }
  }
  support::give_up("the snapshot lacks that thread");
}

/// A thread that is never going to end.
inline void start_doomed(const char* name, std::function<void()> work) {
  std::thread{[name, work = std::move(work)] {
    objmon::this_context().set_name(name);
    work();
  }}.detach();
}

/// Threads that deadlock cannot be joined, so they get a process of their own.
inline void check_in_child(void (*scene)()) {
  const support::child_result child = support::in_child_process(scene);
  CHECK_MESSAGE(child.succeeded(), child);
}

inline std::vector<objmon::deadlock> await_deadlocks(std::size_t count) {
  std::vector<objmon::deadlock> found;
  support::poll_until([&] { return (found = objmon::find_deadlocks()).size() == count; });
  return found;
}

}  // namespace dump_tests
