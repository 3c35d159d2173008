#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/backend.hpp"
#include "vecfuse/data.hpp"

// Checks a user's arrays against a program, and copies them into the layout that back ends read.
// Every fault throws an Error that names the input.
namespace vecfuse::api {

using SizeValues = std::map<std::string, std::int64_t>;
using Inputs = std::vector<std::shared_ptr<const ir::Block>>;

/// `otherwise` has values for names that the data may leave open.
SizeValues resolve_sizes(const ir::Signature& signature, const Data& data, const SizeValues& otherwise = {});

std::int64_t evaluate(const Size& size, const SizeValues& values);

/// By input, with nulls for those that do not come from data.
Inputs copy_inputs(const ir::Signature& signature, const SizeValues& sizes, const Data& given);

std::vector<double> flatten_parameters(const ir::Signature& signature, const SizeValues& sizes, const Data& given);

}  // namespace vecfuse::api
