cmake_minimum_required(VERSION 3.16)
project(policies LANGUAGES CXX)
enable_testing()

find_package(objmon REQUIRED)
objmon_add_conformance_test(policies policies.cpp)
