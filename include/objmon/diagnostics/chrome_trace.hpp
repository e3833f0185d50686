// Recorded events, and their spelling in Chrome's trace format, which Perfetto reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include <objmon/platform/time.hpp>
#include <objmon/symbols/text.hpp>
#include <objmon/tables/name_table.hpp>

namespace objmon::detail {

struct trace_entry {
  enum class type : std::uint8_t {
    acquired,
    releasing,
    blocking,
    entered,
    gave_up,
    waiting,
    notified,
    timed_out,
    interrupted,
    notify,
    inflate_by_contention,
    inflate_by_wait,
    deflate,
    bias_granted,
    bias_revoked,
    bulk_rebias,
    bulk_revoke,
  };

  const void* monitor = nullptr;
  type what{};
  std::uint32_t number = 0;  ///< The owner's id while blocked; the waiters of a notification.
  nanoseconds duration = 0;
  nanoseconds time = 0;
  context_id thread = 0;
  std::uint32_t generation = 0;
  short_name monitor_name{};
  short_name thread_name{};
  short_name owner_name{};

  [[nodiscard]] bool names_an_owner() const noexcept {
    return number != 0 &&
           (what == type::blocking || what == type::entered || what == type::gave_up);
  }
};

/// Takes entries oldest first. Stalls and waits are slices on their thread's track. Holds need not
/// nest, so they are asynchronous slices, which get tracks of their own.
class chrome_trace_writer {
 public:
  void add(const trace_entry& entry) {
    track& thread = track_of(entry);
    switch (entry.what) {
      case type::acquired:
        thread.holds[entry.monitor] = &entry;
        break;
      case type::releasing:
        if (const auto began = thread.holds.extract(entry.monitor)) {
          write_hold(thread, *began.mapped(), &entry);
        }
        break;
      case type::blocking:
      case type::waiting:
        thread.unfinished = &entry;
        break;
      case type::entered:
      case type::gave_up:
      case type::notified:
      case type::timed_out:
      case type::interrupted:
        // The end knows its duration, so a long slice survives the loss of its beginning.
        thread.unfinished = nullptr;
        write(thread, title(entry), entry.time - entry.duration,
              R"("ph":"X","dur":)" + time_text(entry.duration, microsecond) + arguments(entry));
        break;
      default:
        write(thread, title(entry), entry.time, R"("ph":"i")" + arguments(entry));
    }
  }

  /// `oldest` is where the notice of any dropped events goes.
  [[nodiscard]] std::string finish(std::uint64_t dropped, nanoseconds oldest) {
    for (const auto& [key, thread] : tracks_) {
      if (const trace_entry* began = thread.unfinished) {
        write(thread, title(*began), began->time, R"("ph":"B")" + arguments(*began));
      }
      for (const auto& [monitor, began] : thread.holds) {
        write_hold(thread, *began, nullptr);
      }
      write(thread, "thread_name", 0, R"("ph":"M","args":{"name":)" + quote(thread.name) + '}');
    }
    const std::string count = std::to_string(dropped);
    if (dropped != 0) {
      write({}, count + " earlier events were dropped", oldest, R"("ph":"i","s":"g")");
    }
    return R"({"otherData":{"dropped_events":)" + count + R"(},"traceEvents":[)" + events_ +
           "\n]}\n";
  }

 private:
  using type = trace_entry::type;

  struct track {
    std::size_t number = 0;
    std::string name;
    const trace_entry* unfinished = nullptr;
    std::map<const void*, const trace_entry*> holds;
  };

  /// Threads that had one id in turn get a track each.
  track& track_of(const trace_entry& entry) {
    track& thread = tracks_[{entry.thread, entry.generation}];
    if (thread.number == 0) {
      thread.number = tracks_.size();
    }
    thread.name = thread_called(entry.thread_name, entry.thread);
    return thread;
  }

  static std::string thread_called(const short_name& name, context_id id) {
    return name.empty() ? thread_label("", id) : name.c_str();
  }

  static std::string monitor_called(const trace_entry& entry) {
    return entry.monitor_name.empty() ? address_text(entry.monitor) : entry.monitor_name.c_str();
  }

  struct wording {
    const char* verb;
    const char* arguments = "";
  };

  static wording wording_of(type what) noexcept {
    switch (what) {
      case type::acquired:
      case type::releasing:
        break;
      case type::blocking:
        return {"blocked on "};
      case type::entered:
        return {"blocked on ", R"(,"result":"acquired")"};
      case type::gave_up:
        return {"blocked on ", R"(,"result":"timeout")"};
      case type::waiting:
        return {"waiting on "};
      case type::notified:
        return {"waiting on ", R"(,"result":"notified")"};
      case type::timed_out:
        return {"waiting on ", R"(,"result":"timeout")"};
      case type::interrupted:
        return {"waiting on ", R"(,"result":"interrupted")"};
      case type::notify:
        return {"notify "};
      case type::inflate_by_contention:
        return {"inflate ", R"(,"cause":"contention")"};
      case type::inflate_by_wait:
        return {"inflate ", R"(,"cause":"wait")"};
      case type::deflate:
        return {"deflate "};
      case type::bias_granted:
        return {"bias granted on "};
      case type::bias_revoked:
        return {"bias revoked on "};
      case type::bulk_rebias:
        return {"bulk rebias by "};
      case type::bulk_revoke:
        return {"bulk revoke by "};
    }
    return {" holds "};
  }

  static std::string title(const trace_entry& entry) {
    return wording_of(entry.what).verb + monitor_called(entry);
  }

  static std::string arguments(const trace_entry& entry) {
    std::string text = R"(,"args":{"monitor":)" + quote(address_text(entry.monitor)) +
                       wording_of(entry.what).arguments;
    if (entry.names_an_owner()) {
      text += R"(,"owner":)" + quote(thread_called(entry.owner_name, entry.number));
    } else if (entry.what == type::notify) {
      text += R"(,"waiters":)" + std::to_string(entry.number);
    }
    return text + '}';
  }

  /// `ended` is null for a hold that outlasted the recording.
  void write_hold(const track& thread, const trace_entry& began, const trace_entry* ended) {
    const std::string name = thread.name + title(began);
    const std::string id = R"("id":)" + std::to_string(++holds_written_);
    write(thread, name, began.time, id + R"(,"ph":"b")" + arguments(began));
    if (ended != nullptr) {
      write(thread, name, ended->time, id + R"(,"ph":"e")");
    }
  }

  void write(const track& thread, const std::string& name, nanoseconds time,
             const std::string& other_fields) {
    events_ += events_.empty() ? "\n" : ",\n";
    events_ += R"({"name":)" + quote(name) + R"(,"cat":"objmon","pid":1,"tid":)" +
               std::to_string(thread.number) + R"(,"ts":)" + time_text(time, microsecond) + ',' +
               other_fields + '}';
  }

  std::map<std::pair<context_id, std::uint32_t>, track> tracks_;
  std::uint64_t holds_written_ = 0;
  std::string events_;
};

}  // namespace objmon::detail
