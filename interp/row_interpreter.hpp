#pragma once

#include <vector>

#include "interp/machine.hpp"

namespace vecfuse::interp {

/// Runs a stage's steps for one row after another, with all intermediates in the machine's registers.
/// A scalar stage is the case of one row.
class RowInterpreter {
 public:
  RowInterpreter(Machine& machine, const ir::Stage& stage);
  void run();

 private:
  struct Instruction {
    std::uint8_t code;  ///< An Op, or one of the two codes past them for loads and stores.
    bool guarded;
    ir::NodeId result;
    std::array<ir::NodeId, 3> args;
    double* memory;     ///< The rows loaded or stored, or the vector read or written whole.
    const double* map;  ///< An index or a matrix.
    std::int64_t extent;
  };
  struct Relocation {
    std::size_t instruction;
    Address memory;
  };
  struct Total {
    ir::NodeId node;
    bool is_maximum;
    double so_far;
  };

  void run_rows(std::int64_t begin, std::int64_t end);
  template <ir::Op op>
  static void execute(const Instruction& instruction, double* registers, std::int64_t row);

  double* registers_;
  std::int64_t rows_;
  std::vector<Instruction> instructions_;
  std::vector<Relocation> relocations_;
  std::vector<Total> totals_;
};

}  // namespace vecfuse::interp
