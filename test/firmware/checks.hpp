// What the tests on a microcontroller share.
#pragma once

#include <source_location>

#include "board.hpp"
#include "tasks.hpp"

inline void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) {
    board::print("this expectation does not hold: line ");
    board::print(where.line());
    board::print("\n");
    board::exit(false);
  }
}

template <class Done>
void await(Done done, std::source_location where = std::source_location::current()) {
  for (int ticks = 0; !done(); ++ticks) {
    expect(ticks < tasks::ticks_per_second, where);
    tasks::sleep_for(1);
  }
}

/// The linker makes this one of a program's `extern "C"` functions, so that one compilation serves
/// them all.
extern "C" void scenario();
