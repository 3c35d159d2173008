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

/// The arrays of all the files together, for Compiled::bind or Model::flatten. Each is JSON, CSV or TSV, whatever its
/// name. A fault in one array, such as an empty cell, is an error only once a program uses that array.
Data read_data(const std::vector<std::filesystem::path>& paths);

/// Where the data gives an index as labels: for each parameter and output that has an element for each of its groups,
/// the labels of the elements.
std::map<std::string, std::vector<std::string>> element_labels(const Program& program, const Data& data);

}  // namespace vecfuse
