cmake_minimum_required(VERSION 3.20)
project(embed LANGUAGES C CXX)

find_package(mersey QUIET)
if(NOT mersey_FOUND)
    add_subdirectory(../.. mersey)
endif()
find_package(Threads REQUIRED)

add_executable(draw draw.c)
target_link_libraries(draw mersey::mersey)

add_executable(workers workers.cpp)
target_compile_features(workers PRIVATE cxx_std_17)
target_link_libraries(workers mersey::shared Threads::Threads)
