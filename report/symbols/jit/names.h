/* Parses the names that V8 and .NET give their generated code in a perf map. */
#pragma once

#include "model/model.h"

/* Sets the frame's function, file, line, language and code. False for any other runtime's name. */
bool jit_names_read(const char *name, struct frame *frame);
