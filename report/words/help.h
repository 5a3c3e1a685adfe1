/* Chooses the advice for a finding, which reports print after "help:". */
#pragma once

#include "model/model.h"

const char *help_for(const struct finding *finding);
