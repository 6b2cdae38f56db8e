cmake_minimum_required(VERSION 3.21)
project(native LANGUAGES CXX)

add_subdirectory(../.. medfast)
add_library(native MODULE native.cpp)
set_target_properties(native PROPERTIES PREFIX "" SUFFIX .so)
target_link_libraries(native PRIVATE medfast::medfast)
