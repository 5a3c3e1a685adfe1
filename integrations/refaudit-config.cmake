# find_package(refaudit), then after add_test():
#
#   refaudit_gate_tests([TESTS name...] [BASELINE file] [SUPPRESSIONS file...] [OPTIONS name=value...])
#
# Without TESTS it gates every test of the current directory and those below it. With BASELINE it
# also adds the target refaudit-baseline, which runs the tests and, if they pass, writes that file.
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

cmake_policy(SET CMP0057 NEW)

function(_refaudit_directories_from directory result)
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  set(all "${directory}")
  foreach(child IN LISTS children)
    _refaudit_directories_from("${child}" below)
    list(APPEND all ${below})
  endforeach()
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

function(refaudit_gate_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "BASELINE" "TESTS;SUPPRESSIONS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "refaudit_gate_tests: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(refaudit_RECORDER MATCHES "[ :]")
    message(FATAL_ERROR "LD_PRELOAD cannot name ${refaudit_RECORDER}, which has a space or a colon")
  endif()

  list(JOIN arg_OPTIONS " " options)
  if(options MATCHES "require[-_]calls")
    message(WARNING "refaudit_gate_tests: require-calls has no effect here, since a test that makes no GPU call "
      "gets no report. Use `refaudit run --require-calls -- ctest`.")
  endif()
  foreach(file IN LISTS arg_SUPPRESSIONS)
    get_filename_component(file "${file}" ABSOLUTE)
    string(APPEND options " suppressions=\"${file}\"")
  endforeach()
  if(arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
    string(APPEND options " baseline=\"${baseline}\"")
    if(NOT TARGET refaudit-baseline)
      add_custom_target(refaudit-baseline
        COMMAND "${refaudit_EXECUTABLE}" run --fail-on none --format baseline --output baseline.new
                -- "${CMAKE_CTEST_COMMAND}"
        COMMAND "${CMAKE_COMMAND}" -E copy baseline.new "${baseline}"
        WORKING_DIRECTORY "${CMAKE_BINARY_DIR}" VERBATIM)
    endif()
  endif()

  _refaudit_directories_from("${CMAKE_CURRENT_SOURCE_DIR}" directories)
  set(unknown "${arg_TESTS}")
  set(has_tests FALSE)
  set(script "")
  foreach(directory IN LISTS directories)
    get_property(tests DIRECTORY "${directory}" PROPERTY TESTS)
    foreach(test IN LISTS tests)
      set(has_tests TRUE)
      list(REMOVE_ITEM unknown "${test}")
      get_property(is_gated GLOBAL PROPERTY "refaudit ${directory} ${test}")
      if(is_gated OR (arg_TESTS AND NOT test IN_LIST arg_TESTS))
        continue()
      endif()
      set_property(GLOBAL PROPERTY "refaudit ${directory} ${test}" TRUE)
      string(REPLACE "\"" "'" label "${test}")
      set(changes "LD_PRELOAD=path_list_prepend:${refaudit_RECORDER}"
        "REFAUDIT_OPTIONS=string_prepend:exit-code=23 label=\"${label}\" ${options} ")
      # A script may drop its child's status, and PASS_REGULAR_EXPRESSION ignores it.
      set(failure "refaudit: [^\n]* failed the gate")
      set(where "")
      if(NOT directory STREQUAL CMAKE_CURRENT_SOURCE_DIR)
        if(CMAKE_VERSION VERSION_LESS 3.28)
          string(APPEND script "set_tests_properties([==[${test}]==] PROPERTIES "
            "ENVIRONMENT_MODIFICATION [==[${changes}]==] FAIL_REGULAR_EXPRESSION [==[${failure}]==])\n")
          continue()
        endif()
        set(where DIRECTORY "${directory}")
      endif()
      set_property(TEST "${test}" ${where} APPEND PROPERTY ENVIRONMENT_MODIFICATION "${changes}")
      set_property(TEST "${test}" ${where} APPEND PROPERTY FAIL_REGULAR_EXPRESSION "${failure}")
    endforeach()
  endforeach()
  if(unknown)
    message(FATAL_ERROR "refaudit_gate_tests: no such tests: ${unknown}")
  elseif(NOT has_tests)
    message(WARNING "refaudit_gate_tests gates nothing: it must come after add_test and add_subdirectory. "
      "Tests that are discovered after the build need `refaudit run -- ctest`.")
  endif()

  # An older CMake cannot reach another directory's tests, but CTest can, once it has read them all.
  if(script)
    string(SHA1 name "${script}")
    set(last "${CMAKE_CURRENT_BINARY_DIR}/refaudit-${name}")
    file(WRITE "${last}/gate.cmake" "${script}")
    file(WRITE "${last}/CMakeLists.txt" "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES [==[${last}/gate.cmake]==])\n")
    add_subdirectory("${last}" "${last}/build")
  endif()
endfunction()
