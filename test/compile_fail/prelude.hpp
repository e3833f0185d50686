// What every case may use. refusals.py describes the form of a case.
#pragma once

#include <cstdint>
#include <shared_mutex>

#include <objmon/objmon.hpp>
#include <objmon/safepoint.hpp>

// A case and its twin differ only in these.
#ifdef WITH_MISTAKES
#define WRONG(...) __VA_ARGS__
#define RIGHT(...) static_assert(true)
#else
#define WRONG(...) static_assert(true)
#define RIGHT(...) __VA_ARGS__
#endif

using namespace objmon;

enum class level : std::uint8_t { audio = 20, world = 30 };

extern basic_object_monitor<rank<30>> world;
extern basic_object_monitor<rank<30>> other_world;
extern basic_object_monitor<rank<25>> assets;
extern basic_object_monitor<rank<20>> audio;
extern basic_object_monitor<rank<10>> logbook;
extern object_monitor plain;
extern java_monitor always_checked;
extern basic_object_monitor<safepoint_check::never> never_checked;
extern ranked<std::shared_mutex, 25> foreign;

void takes_audio(may_lock<20> proof);
void takes_audio_unchecked(may_lock_unchecked<20> proof);
