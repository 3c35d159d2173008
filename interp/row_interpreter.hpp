#pragma once

#include <array>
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
  /// A register, or a vector in memory. Loads and stores thus need no instructions, whose dispatch is the main cost.
  struct Operand {
    double* start = nullptr;
    std::int64_t row_mask = 0;
    double& operator[](std::int64_t row) const { return start[row & row_mask]; }
  };
  struct Instruction {
    ir::Op op;
    bool guarded;
    std::array<Operand, 4> operands;  ///< The result is last.
    std::int64_t extent;
  };
  struct Relocation {
    std::size_t instruction;
    std::size_t operand;
    Address address;
  };
  struct Total {
    double* partial;
    ir::Op op;
    double so_far;
  };

  void run_rows(std::int64_t begin, std::int64_t end) const;
  template <ir::Op op>
  static void execute(const Instruction& instruction, std::int64_t row);

  std::int64_t rows_;
  std::vector<Instruction> instructions_;
  std::vector<Relocation> relocations_;
  std::vector<Total> totals_;
};

}  // namespace vecfuse::interp
