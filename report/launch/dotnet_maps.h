/*
 * Makes .NET write perf maps, which name its compiled methods, into a folder that belongs to the
 * run. Afterwards removes the maps that are not needed.
 */
#pragma once

#include "model/model.h"

/* Makes the folder and sets .NET's environment variables, unless the user has set one of them. */
void dotnet_maps_request(const char *folder);

/* Every .NET process writes a map, but only the maps of processes with a ledger are ever read. */
void dotnet_maps_remove_unused(const char *folder, const struct report *report);
