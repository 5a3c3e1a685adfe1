/*
 * Names the variables, attributes and keys through which a Python program holds the sampled
 * handles. docs/architecture.md has the method.
 */
#pragma once

/* In the program's own thread, once the regions are known. */
void python_paths_prepare(void);

/* In the helper, before the search. Sets each sample's script_path and is_in_cycle, if it can. */
void python_paths_find(void);
