// The one kind of object in the heap.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <objmon/objmon.hpp>

namespace vm {

struct object;

struct fields {
  object* next = nullptr;
  std::int64_t value = 0;

  // What the verifier holds the header to.
  std::uint32_t first_hash = 0;
  std::uint32_t born_after = 0;  // this many collections
};

struct object : fields {
  objmon::java_monitor header;  // lock, identity hash, age, mark and forwarding address
};

inline void require(bool holds, const char* expectation) {
  if (!holds) {
    std::fprintf(stderr, "verification failed: %s\n", expectation);
    std::abort();
  }
}

}  // namespace vm
