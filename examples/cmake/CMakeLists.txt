# A project with one old leak, which a baseline lets through.
cmake_minimum_required(VERSION 3.22)
project(gated C)

find_package(refaudit REQUIRED)
include(CTest)

add_executable(solver solver.c)
target_compile_options(solver PRIVATE -g)
target_link_libraries(solver PRIVATE OpenCL)

add_test(NAME warm_up COMMAND solver warm_up)
add_test(NAME solve COMMAND solver solve)
refaudit_gate_tests(BASELINE leaks.json)
