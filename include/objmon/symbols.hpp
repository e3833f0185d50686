// Says where and who: call stacks, their source lines, and what the system calls a thread.
// It knows nothing of monitors, so any layer above the ports may include it.
#pragma once

#include <objmon/symbols/call_stack.hpp>
#include <objmon/symbols/code_address.hpp>
#include <objmon/symbols/symbol_table.hpp>
#include <objmon/symbols/system_thread.hpp>
