#pragma once

#include <map>
#include <string>

#include "audio.hpp"
#include "locks.hpp"

namespace engine {

class assets {
 public:
  void load(const std::string& name, int samples, objmon::may_lock<level::assets> proof);
  void play(const std::string& name, audio& output, objmon::may_lock<level::assets> proof);

 private:
  asset_lock lock_;
  std::map<std::string, int> sounds_ OBJMON_GUARDED_BY(lock_);
};

}  // namespace engine
