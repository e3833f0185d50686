// The engine's whole lock order. A thread takes locks from the top of this list downward.
#pragma once

#include <shared_mutex>

#include <objmon/objmon.hpp>

namespace engine {

enum class level { world = 30, assets = 20, audio = 10 };

using world_lock = objmon::basic_object_monitor<objmon::rank<level::world>>;
// A lock from another library takes its place in the same order.
using asset_lock = objmon::ranked<std::shared_mutex, level::assets>;
using audio_lock = objmon::basic_object_monitor<objmon::rank<level::audio>, objmon::bias::none>;

}  // namespace engine
