# As commands.cmake does. Each find_package(PkgConfig) defines these anew.
macro(pkg_check_modules)
  mock_sdk_without_required(_pkg_check_modules ${ARGV})
  mock_sdk_note_absence(${ARGV})
endmacro()

macro(pkg_search_module)
  mock_sdk_without_required(_pkg_search_module ${ARGV})
  mock_sdk_note_absence(${ARGV})
endmacro()
