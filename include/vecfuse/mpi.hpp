#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "vecfuse/error.hpp"
#include "vecfuse/ranks.hpp"

// For the CMake target vecfuse::mpi. It is all inline, so the library itself is tied to no MPI.
namespace vecfuse {

/// This process among those of a communicator, which must outlive the models bound with it.
inline Ranks mpi_ranks(MPI_Comm communicator) {
  const auto check = [](int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw Error(Error::Kind::Device, "MPI failed: " + std::string(text.data(), static_cast<std::size_t>(length)));
  };
  Ranks ranks;
  check(MPI_Comm_rank(communicator, &ranks.rank));
  check(MPI_Comm_size(communicator, &ranks.count));
  ranks.all_reduce = [communicator, check](std::span<double> numbers) {
    while (!numbers.empty()) {
      const std::size_t count = std::min<std::size_t>(numbers.size(), std::numeric_limits<int>::max());
      check(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(count), MPI_DOUBLE, MPI_SUM, communicator));
      numbers = numbers.subspan(count);
    }
  };
  return ranks;
}

}  // namespace vecfuse
