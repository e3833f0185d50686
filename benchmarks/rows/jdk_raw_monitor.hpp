// The installed JDK's raw monitors, in a JVM that starts only when they are measured.
#pragma once

#include <jvmti.h>

#include "harness/registry.hpp"

namespace bench {

inline jvmtiEnv* start_jvm() {
  JavaVMInitArgs arguments{};
  arguments.version = JNI_VERSION_1_8;
  JavaVM* vm = nullptr;
  void* environment = nullptr;
  require(JNI_CreateJavaVM(&vm, &environment, &arguments) == JNI_OK, "the JVM starts");
  require(vm->GetEnv(&environment, JVMTI_VERSION_1_2) == JNI_OK, "the JVM offers JVMTI");
  return static_cast<jvmtiEnv*>(environment);
}

class jdk_raw_monitor {
 public:
  jdk_raw_monitor() {
    static jvmtiEnv* const started = start_jvm();
    jvmti_ = started;
    require(jvmti_->CreateRawMonitor("bench", &id_) == JVMTI_ERROR_NONE, "it can be created");
  }
  jdk_raw_monitor(const jdk_raw_monitor&) = delete;
  ~jdk_raw_monitor() { jvmti_->DestroyRawMonitor(id_); }

  void lock() { require(jvmti_->RawMonitorEnter(id_) == JVMTI_ERROR_NONE, "enter succeeds"); }
  void unlock() { require(jvmti_->RawMonitorExit(id_) == JVMTI_ERROR_NONE, "exit succeeds"); }

 private:
  jvmtiEnv* jvmti_ = nullptr;
  jrawMonitorID id_ = nullptr;
};

}  // namespace bench
