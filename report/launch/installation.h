/* Finds the files that were built or installed with this program, wherever it has been moved. */
#pragma once

/* The path of librefaudit.so. Exits if that is missing. */
const char *installation_recorder(void);
