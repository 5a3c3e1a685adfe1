/* Turns the names that compilers give to functions into those that their authors wrote. */
#pragma once

/*
 * Without parameters, and without the suffix that an optimiser gives to its copies. The caller
 * frees the result, which is NULL for no name.
 */
char *demangle(const char *symbol);

/*
 * The name that released baselines and suppressions have for the symbol. It differs for Fortran,
 * which they left as it was, and for Rust's trait methods, which they cut at the first dot.
 */
char *demangle_as_released(const char *symbol);
