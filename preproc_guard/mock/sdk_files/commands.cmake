# What a project asks for and this machine lacks is left out, since the program to check may not need it.
# If it does, the compiler names the header, or the program stops at the call. Nothing takes its place.
# A command keeps the policies of its definition, so these are defined under the project's own.

function(mock_sdk_leave_out what)
  _message(STATUS "There is no ${what} for this machine. A program that calls it stops, with the function's name.")
  set_property(GLOBAL APPEND PROPERTY MOCK_SDK_LEFT_OUT "${what}")
endfunction()

# Projects test for the board's files by their paths, which no setting can change.
function(message)
  string(TOLOWER "${ARGV}" text)
  if(text MATCHES "^(fatal|send)_error;.*(rknn|rkllm|rknpu|rockchip|opencv|eigen|[^a-z](lib)?(rga|mpp|drm)[^a-z])"
     AND text MATCHES "not found|n.t (be )?(find|found|exist|locate)|missing|failed to find|找不到|[未有]找到|不存在|缺[失少]")
    list(REMOVE_AT ARGV 0)
    _message(STATUS "The mock SDK goes on after: " ${ARGV})
    set_property(GLOBAL APPEND PROPERTY MOCK_SDK_LEFT_OUT file)
  else()
    _message(${ARGV} "")
  endif()
endfunction()

macro(add_subdirectory mock_sdk_folder)
  get_filename_component(mock_sdk_path "${mock_sdk_folder}" ABSOLUTE)
  if(EXISTS "${mock_sdk_path}/CMakeLists.txt")
    _add_subdirectory(${ARGV})
  else()
    mock_sdk_leave_out("${mock_sdk_path}")
  endif()
endmacro()

function(target_link_libraries)
  foreach(item IN LISTS ARGV)
    if(item MATCHES "^(.*)-NOTFOUND$")
      mock_sdk_leave_out("${CMAKE_MATCH_1}")
      list(REMOVE_ITEM ARGV "${item}")
    endif()
  endforeach()
  _target_link_libraries(${ARGV})
endfunction()

macro(mock_sdk_without_required command)
  set(mock_sdk_words ${ARGN})
  list(REMOVE_ITEM mock_sdk_words REQUIRED)
  cmake_language(CALL ${command} ${mock_sdk_words})
endmacro()

macro(find_library)
  mock_sdk_without_required(_find_library ${ARGV})
endmacro()

macro(find_path)
  mock_sdk_without_required(_find_path ${ARGV})
endmacro()

macro(mock_sdk_find_opencv)
  # A project points OpenCV_DIR at a build for the board. -DOpenCV_DIR still names another.
  # OpenCV's own file adds to the lists that it finds.
  foreach(variable OpenCV_DIR OpenCV_LIBS OpenCV_INCLUDE_DIRS)
    unset(${variable})
  endforeach()
  _find_package(OpenCV QUIET NO_CMAKE_PATH)
  if(NOT OpenCV_FOUND)
    _message(FATAL_ERROR "This project needs an OpenCV for this machine: apt install libopencv-dev")
  endif()
endmacro()

function(mock_sdk_note_absence package)
  string(TOUPPER "${package}" capitals)
  if(${package}_FOUND OR ${capitals}_FOUND)
    return()
  elseif(capitals MATCHES "^(LIB)?(RKNN|RKNNRT|RKNN_?API|RKNPU2?|RGA)$")
    foreach(name "${package}" "${capitals}")
      set(${name}_FOUND TRUE PARENT_SCOPE)
    endforeach()
    # Each program then links the mocks.
    set_property(GLOBAL APPEND PROPERTY MOCK_SDK_LEFT_OUT "${package}")
  elseif(";${ARGN};" MATCHES ";REQUIRED;")
    mock_sdk_leave_out("${package}")
  endif()
endfunction()

macro(find_package mock_sdk_package)
  if("${mock_sdk_package}" MATCHES "^OpenCV$")
    mock_sdk_find_opencv()
  else()
    # Components may follow either word.
    set(mock_sdk_words ${ARGV})
    list(TRANSFORM mock_sdk_words REPLACE "^REQUIRED$" "QUIET;COMPONENTS")
    _find_package(${mock_sdk_words})
    mock_sdk_note_absence(${ARGV})
    if("${mock_sdk_package}" MATCHES "^PkgConfig$")
      include("${MOCK_SDK}/pkg-config.cmake")
    endif()
  endif()
endmacro()
