/* What to do about each finding. */
#pragma once

#include "model/model.h"

const char *help_for(const struct finding *finding);
