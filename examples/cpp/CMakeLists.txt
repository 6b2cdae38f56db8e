cmake_minimum_required(VERSION 3.21)
project(nearest LANGUAGES CXX)

find_package(medfast 0.2 REQUIRED)
add_executable(nearest nearest.cpp)
target_link_libraries(nearest PRIVATE medfast::medfast)
