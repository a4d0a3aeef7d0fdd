# As projects for a board are written: its flags, and libraries at paths that this machine has not got.
cmake_minimum_required(VERSION 3.10)
project(board C CXX)
set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -O2 -s -march=armv8.2-a -mcpu=cortex-a76")
set(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -s -mfpu=neon -pthread")
set(OpenCV_DIR /home/board/opencv-aarch64/share/OpenCV)
find_package(OpenCV REQUIRED)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  return()
endif()

add_executable(detector detector.c)
target_link_libraries(detector /usr/lib/aarch64-linux-gnu/librknnrt.so ${CMAKE_SOURCE_DIR}/3rdparty/librga.a m)
add_executable(camera camera.cc)
target_link_libraries(camera rknnrt rga ${OpenCV_LIBS} /usr/lib/aarch64-linux-gnu/librockchip_mpp.so)
