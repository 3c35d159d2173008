#pragma once

// The whole public interface. Headers outside this folder are internal.

#include "vecfuse/algebra.hpp"
#include "vecfuse/arrays.hpp"
#include "vecfuse/data.hpp"
#include "vecfuse/densities.hpp"
#include "vecfuse/device.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/host.hpp"
#include "vecfuse/model.hpp"
#include "vecfuse/parse.hpp"
#include "vecfuse/program.hpp"
#include "vecfuse/ranks.hpp"
#include "vecfuse/recurrences.hpp"
#include "vecfuse/size.hpp"
#include "vecfuse/value.hpp"
