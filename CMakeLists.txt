# For FetchContent and add_subdirectory only. Meson builds the tests and installs the library.
cmake_minimum_required(VERSION 3.16)
project(objmon LANGUAGES CXX)

include(include/packaging/objmonTarget.cmake)
objmon_add_target("${CMAKE_CURRENT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/test")
