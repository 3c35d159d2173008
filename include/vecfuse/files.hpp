#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "vecfuse/data.hpp"
#include "vecfuse/program.hpp"

// Programs and data from files as people save them (docs/files.md). A fault throws Error, with its file and place.
namespace vecfuse {

Program read_program(const std::filesystem::path& path);

/// The arrays of all the files together, for Compiled::bind or Model::flatten. Each is JSON or a table, whatever its
/// name. A fault in one array, such as an empty cell, is an error only once a program uses that array.
Data read_data(const std::vector<std::filesystem::path>& paths, DecimalMark mark = DecimalMark::Unstated);

/// Adds to `data` each size that it leaves open and that a parameter in `point` settles, by its length or its labels.
/// The point has the parameters' own values, as for Model::unconstrain, unless it `is_free`, as for Model::flatten.
void add_sizes_from_point(const Program& program, const Data& point, Data& data, bool is_free = false);

/// Where a size has labels: for each parameter and output of that size, the labels of the elements.
std::map<std::string, std::vector<std::string>> element_labels(const Program& program, const Data& data);

}  // namespace vecfuse
