/*
 * Names the variables, attributes and keys through which a Python program holds the sampled
 * handles. docs/architecture.md has the method.
 */
#pragma once

/* Call this in the program's own thread, once the regions are known. */
void python_paths_prepare(void);

/*
 * Call this in the helper process, before the main search. Sets each sample's script_path and
 * is_in_cycle, if it can.
 */
void python_paths_find(void);
