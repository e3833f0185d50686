// Plays the profiler's part: connects to this process's own Tracy client and reads its stream.
#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
#include <common/tracy_lz4.hpp>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <objmon/tracy.hpp>

#include "support/child.hpp"
#include "support/states.hpp"

// A prebuilt client announces itself to the whole network, and TRACY_NO_BROADCAST works only when
// the client is compiled. This takes the place of the call that it would use.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" ssize_t sendto(int /*socket*/, const void* /*data*/, size_t size, int /*flags*/,
                          const sockaddr* /*to*/, socklen_t /*length*/) {
  return static_cast<ssize_t>(size);
}

namespace {

using namespace std::chrono_literals;
using support::expect;
using tracy::QueueType;

/// The client picks a free port by itself. Asking its socket avoids any other program's.
bool find_own_listener(sockaddr_storage& address, socklen_t& length) {
  for (int descriptor = 0; descriptor < 256; ++descriptor) {
    int listens = 0;
    socklen_t size = sizeof listens;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0) {
      length = sizeof address;
      return getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &length) == 0;
    }
  }
  return false;
}

class profiler {
 public:
  profiler() {
    sockaddr_storage address{};
    socklen_t length = 0;
    support::poll_until([&] { return find_own_listener(address, length); });
    expect(address.ss_family == AF_INET &&
           reinterpret_cast<sockaddr_in&>(address).sin_addr.s_addr == htonl(INADDR_LOOPBACK));
    expect(connect(socket_, reinterpret_cast<sockaddr*>(&address), length) == 0);
    const std::uint32_t version = tracy::ProtocolVersion;
    expect(write(socket_, tracy::HandshakeShibboleth, tracy::HandshakeShibbolethSize) > 0);
    expect(write(socket_, &version, sizeof version) > 0);
    expect(receive<tracy::HandshakeStatus>() == tracy::HandshakeWelcome);
    (void)receive<tracy::WelcomeMessage>();
  }
  profiler(const profiler&) = delete;
  profiler& operator=(const profiler&) = delete;
  ~profiler() { close(socket_); }

  /// The first events of the lock of that name: W for a wait and O for an obtain, both in lower
  /// case off the main thread, and R for a release.
  std::string history(const std::string& name, std::size_t events) {
    while (!ids_.contains(name) || histories_[ids_[name]].size() < events) {
      read_frame();
    }
    return histories_[ids_[name]];
  }

 private:
  template <class T>
  T receive() {
    T value{};
    expect(recv(socket_, &value, sizeof value, MSG_WAITALL) == sizeof value);
    return value;
  }

  void read_frame() {
    const auto size = static_cast<int>(receive<tracy::lz4sz_t>());
    std::vector<char> packed(static_cast<std::size_t>(size));
    expect(recv(socket_, packed.data(), packed.size(), MSG_WAITALL) == size);
    std::string frame(tracy::TargetFrameSize, '\0');
    const int length = tracy::LZ4_decompress_safe_usingDict(packed.data(), frame.data(), size,
                                                            tracy::TargetFrameSize, stream_.data(),
                                                            static_cast<int>(stream_.size()));
    expect(length >= 0);
    stream_.append(frame, 0, static_cast<std::size_t>(length));
    while (position_ < stream_.size()) {
      read_item();
    }
  }

  void read_item() {
    tracy::QueueItem item{};
    const std::size_t size = tracy::QueueDataSize[static_cast<unsigned char>(stream_[position_])];
    std::memcpy(&item, &stream_[position_], size);
    position_ += size;
    const auto letter = [](std::uint32_t thread, char on_main, char elsewhere) {
      return thread == static_cast<std::uint32_t>(getpid()) ? on_main : elsewhere;
    };
    if (item.hdr.type == QueueType::SingleStringData) {
      std::uint16_t letters = 0;
      std::memcpy(&letters, &stream_[position_], sizeof letters);
      last_text_ = stream_.substr(position_ + sizeof letters, letters);
      position_ += sizeof letters + letters;
    } else if (item.hdr.type == QueueType::LockName) {
      ids_[last_text_] = item.lockName.id;
    } else if (item.hdr.type == QueueType::LockWait) {
      histories_[+item.lockWait.id] += letter(item.lockWait.thread, 'W', 'w');
    } else if (item.hdr.type == QueueType::LockObtain) {
      histories_[+item.lockObtain.id] += letter(item.lockObtain.thread, 'O', 'o');
    } else if (item.hdr.type == QueueType::LockRelease) {
      histories_[+item.lockRelease.id] += 'R';
    }
  }

  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string stream_;
  std::size_t position_ = 0;
  std::string last_text_;
  std::map<std::string, std::uint32_t> ids_;
  std::map<std::uint32_t, std::string> histories_;
};

using profiled = objmon::basic_object_monitor<objmon::observe<objmon::tracy>>;

TEST_CASE("Tracy is told of holds, stalls and waits, and the last owner may free the monitor") {
  profiler viewer;
  auto owned = std::make_unique<profiled>();
  profiled& monitor = *owned;
  auto name = std::make_unique<objmon::monitor_name>(monitor, "job \"queue\" é");

  monitor.lock();
  monitor.lock();
  monitor.wait_for(1ms);
  CHECK_FALSE(support::on_another_thread([&] { return monitor.try_lock_for(1ms); }));
  std::jthread heir = support::start_entrant(monitor, [&] {
    support::lock_and_unlock(monitor);
    name.reset();
    owned.reset();
  });
  monitor.unlock();
  monitor.unlock();
  heir.join();

  CHECK(viewer.history("job \"queue\" é", 7) == "OROwRoR");
}

}  // namespace
