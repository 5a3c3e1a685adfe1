/* Turns the names that compilers give to functions into those that their authors wrote. */
#pragma once

/*
 * The name has no parameters, and no suffix such as an optimiser gives to its copies of a function.
 * The caller frees the result, which is NULL if the symbol is NULL or empty.
 */
char *demangle(const char *symbol);

/*
 * The name that earlier releases of refaudit gave the symbol, and that users' baselines and
 * suppressions may still have. Those releases left Fortran's names mangled, and cut the names of
 * Rust's trait methods at the first dot.
 */
char *demangle_legacy(const char *symbol);
