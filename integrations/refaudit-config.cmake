# find_package(refaudit), then after add_test():
#
#   refaudit_gate_tests([TESTS name...] [BASELINE file] [SUPPRESSIONS file...] [OPTIONS name=value...])
#
# Without TESTS it gates every test of the current directory. With BASELINE it also adds the target
# refaudit-baseline, which runs the tests and, if they pass, writes that file.
if(CMAKE_VERSION VERSION_LESS 3.22)
  message(FATAL_ERROR "refaudit needs CMake 3.22 or later")
endif()

get_filename_component(refaudit_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(refaudit_EXECUTABLE "${refaudit_PREFIX}/bin/refaudit")
set(refaudit_RECORDER "${refaudit_PREFIX}/lib/librefaudit.so")
if(NOT TARGET refaudit::headers)
  add_library(refaudit::headers INTERFACE IMPORTED)
  target_include_directories(refaudit::headers INTERFACE "${refaudit_PREFIX}/include")
endif()

# For `ctest -T memcheck`; include(CTest) must come after find_package.
set(MEMORYCHECK_COMMAND "${refaudit_EXECUTABLE}" CACHE FILEPATH "The checker for ctest -T memcheck")
if(MEMORYCHECK_COMMAND STREQUAL refaudit_EXECUTABLE)
  set(MEMORYCHECK_TYPE Valgrind)
endif()

function(refaudit_gate_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "BASELINE" "TESTS;SUPPRESSIONS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "refaudit_gate_tests: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(refaudit_RECORDER MATCHES "[ :]")
    message(FATAL_ERROR "LD_PRELOAD cannot name ${refaudit_RECORDER}, which has a space or a colon")
  endif()
  if(NOT arg_TESTS)
    get_property(arg_TESTS DIRECTORY PROPERTY TESTS)
  endif()

  list(JOIN arg_OPTIONS " " options)
  foreach(file IN LISTS arg_SUPPRESSIONS)
    get_filename_component(file "${file}" ABSOLUTE)
    string(APPEND options " suppressions=\"${file}\"")
  endforeach()
  if(arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
    string(APPEND options " baseline=\"${baseline}\"")
    if(NOT TARGET refaudit-baseline)
      add_custom_target(refaudit-baseline
        COMMAND "${refaudit_EXECUTABLE}" run --fail-on none --format json --output baseline.new
                -- "${CMAKE_CTEST_COMMAND}"
        COMMAND "${CMAKE_COMMAND}" -E copy baseline.new "${baseline}"
        WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" VERBATIM)
    endif()
  endif()

  foreach(test IN LISTS arg_TESTS)
    string(REPLACE "\"" "'" label "${test}")
    set_property(TEST "${test}" APPEND PROPERTY ENVIRONMENT_MODIFICATION
      "LD_PRELOAD=path_list_prepend:${refaudit_RECORDER}"
      "REFAUDIT_OPTIONS=string_prepend:exit-code=23 label=\"${label}\" ${options} ")
    # A script may drop its child's status, and PASS_REGULAR_EXPRESSION ignores it.
    set_property(TEST "${test}" APPEND PROPERTY FAIL_REGULAR_EXPRESSION "refaudit: [^\n]* failed the gate")
  endforeach()
endfunction()
