#pragma once

#define __HIP_PLATFORM_AMD__
#include "check.h"

#include <hip/hip_runtime_api.h>
#include <hsa/hsa_ext_amd.h>
