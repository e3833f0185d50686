// Tells observers that a thread is about to block, at a point where they may reach a safepoint.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/wait_node.hpp>

namespace objmon::detail {

/// The attached node shows the thread to collectors and to `usage_of`. It stays attached.
OBJMON_COLD inline void run_block_reporter(wait_node& me, block_reporter report_block) noexcept {
  const auto lock_record = [&me] {
    return locked_record{
        me.discipline.inherits ? inheriting_bucket_for(me.word) : bucket_for(me.word), me.word};
  };
  {
    locked_record inflated = lock_record();
    inflated.attach(me, inflation_cause::none);
    me.where = wait_node::place::observing;
  }
  report_block(*me.word);
  const locked_record inflated = lock_record();
  me.where = wait_node::place::unqueued;
  // If the monitor moved while an observer was blocked on another, this is out of date.
  me.self.pending_monitor.set(me.word);
}

/// For a running thread that is in no queue. It does nothing the second time.
OBJMON_INLINE void announce_block(wait_node& me) noexcept {
  if (const block_reporter report_block = me.self.observers.take_block_reporter()) [[unlikely]] {
    run_block_reporter(me, report_block);
  }
}

}  // namespace objmon::detail
