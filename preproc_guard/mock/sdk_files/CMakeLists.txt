# For a program that has no CMake project. Paths start from the folder that holds the build folder:
# cmake -S build/sdk/plain -B build --toolchain sdk/toolchain.cmake "-DSOURCES=main.cc;net.cc" -DFOLDERS=include
cmake_minimum_required(VERSION 3.21)
project(plain C CXX)
foreach(paths SOURCES FOLDERS)
  list(TRANSFORM ${paths} PREPEND "${CMAKE_BINARY_DIR}/../")
endforeach()
add_executable(app ${SOURCES})
target_include_directories(app PRIVATE ${FOLDERS})
target_link_libraries(app pthread dl m ${LIBRARIES})
mock_sdk_leave_out("list of libraries")
