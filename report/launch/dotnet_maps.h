/* Has .NET list its compiled methods in a folder of the run's own, and tidies that folder. */
#pragma once

#include "model/model.h"

/* Makes the folder and sets the variables, unless the user has set one of them. */
void dotnet_maps_request(const char *folder);

/* Every .NET process writes a map, but only those with a ledger will be looked up again. */
void dotnet_maps_remove_unused(const char *folder, const struct report *report);
