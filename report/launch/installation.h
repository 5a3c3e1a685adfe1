/* Finds the files that were built or installed with this program, wherever it has been moved. */
#pragma once

/* Exits if it is missing. */
const char *installation_recorder(void);
