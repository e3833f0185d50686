cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)

# SOURCE is the arguments that tell FetchContent where objmon is.
if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(objmon ${SOURCE})
  FetchContent_MakeAvailable(objmon)
else()
  find_package(objmon ${WANTED} REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE objmon::objmon)
