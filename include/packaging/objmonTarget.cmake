# Defines objmon::objmon, for both the installed package and FetchContent.
function(objmon_add_target include_directory suite_directory)
  if(TARGET objmon::objmon)
    return()
  endif()
  if(NOT TARGET Boost::headers)
    find_package(Boost 1.74 REQUIRED CONFIG)
  endif()
  find_package(Threads REQUIRED)
  add_library(objmon::objmon INTERFACE IMPORTED GLOBAL)
  target_include_directories(objmon::objmon INTERFACE "${include_directory}")
  set_property(TARGET objmon::objmon PROPERTY INTERFACE_OBJMON_SUITE "${suite_directory}")
  target_compile_features(objmon::objmon INTERFACE cxx_std_20)
  target_link_libraries(objmon::objmon INTERFACE
    Boost::headers Threads::Threads ${CMAKE_DL_LIBS} $<$<PLATFORM_ID:Windows>:synchronization>)
endfunction()

# objmon_add_conformance_test(NAME SOURCE...) builds the conformance suite around the monitor types
# that the sources enrol, and adds it as a test. Only this needs Boost.Test.
function(objmon_add_conformance_test name)
  set(Boost_USE_STATIC_LIBS OFF)  # The static library has another way to start.
  find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS unit_test_framework)
  get_property(suite TARGET objmon::objmon PROPERTY INTERFACE_OBJMON_SUITE)
  add_executable(${name} ${ARGN} "${suite}/conformance/main.cpp")
  target_include_directories(${name} PRIVATE "${suite}")
  target_compile_definitions(${name} PRIVATE OBJMON_NO_TSAN_ANNOTATIONS)
  target_link_libraries(${name} PRIVATE objmon::objmon Boost::unit_test_framework)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
