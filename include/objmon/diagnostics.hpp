// Names, counters, traces, probes, thread dumps and deadlock reports.
#pragma once

#include <objmon/diagnostics/deadlocks.hpp>
#include <objmon/diagnostics/dump.hpp>
#include <objmon/diagnostics/monitor_name.hpp>
#include <objmon/diagnostics/snapshot.hpp>
#include <objmon/diagnostics/trace_recorder.hpp>
#include <objmon/objmon.hpp>
#include <objmon/profile/counters.hpp>

#if __has_include(<sys/sdt.h>)
#include <objmon/diagnostics/usdt.hpp>
#endif
