#include "tests/fuzz/exercise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "io/files.hpp"
#include "ir/lower/program.hpp"
#include "tests/support/unwritten.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::test {
namespace {

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

/// For each output, a hash of the work behind it that does not depend on the order in which nodes were made.
std::vector<std::size_t> structure(const Program& handle) {
  const ir::Program& program = ir::ProgramAccess::body(handle);
  std::vector<std::size_t> hashes;
  for (const ir::Node& node : program.nodes) {
    std::vector<std::size_t> operands;
    for (const ir::NodeId id : node.operands()) operands.push_back(hashes[id]);
    using enum ir::Op;
    if (std::ranges::count(std::array{Add, Mul, GuardedMul, Equal, NotEqual}, node.op) > 0) std::ranges::sort(operands);
    const bool has_size = node.op == Count || node.op == Slice;
    hashes.push_back(std::hash<std::string>()(fmt::format(
        "{} {} {} {}", ir::info(node.op).name, program.sizes[node.size].to_string(), fmt::join(operands, " "),
        has_size ? program.sizes[node.offset()].to_string() : std::to_string(node.payload))));
  }
  std::vector<std::size_t> of_outputs;
  of_outputs.reserve(program.outputs.size());
  for (const ir::Output& output : program.outputs) of_outputs.push_back(hashes[output.node]);
  return of_outputs;
}

/// An index with no rows may point into any number of groups.
constexpr std::size_t kLongestRun = 10'000;

struct Consumer {
  Program program;
  Compiled compiled{program, {Strategy::Arena}};

  void consume(const Data& data) const try {
    const Model model = compiled.bind(data);
    for (const auto& [name, labels] : element_labels(program, data))
      require(labels.size() == model.outputs().front().size, "the labels do not match the groups");
    if (model.outputs().front().size > kLongestRun) return;
    std::vector<double> values = unwritten(model.outputs().front().size);
    Workspace(model).value(0, std::vector<double>(model.dimension(), 1), values);
    require(std::ranges::none_of(values, is_unwritten), "a result was not written");
  } catch (const Error& error) {
    require(error.kind() == Error::Kind::Data, error.what());
  }
};

}  // namespace

bool exercise_text(std::string_view bytes) {
  std::optional<Program> program;
  try {
    program = parse(bytes, "m.vf");
  } catch (const Error& error) {
    const std::string message = error.what();
    require(message.starts_with("m.vf:") && message.ends_with('^'), "a message has no place: " + message);
    return false;
  }
  const std::string printed = program->to_text();
  require(structure(parse(printed)) == structure(*program), "this is read back as another program:\n" + printed);
  try {
    Compiled(*program, {Strategy::Fused}).prepare_all();
  } catch (const Error& error) {
    require(error.kind() == Error::Kind::Program, error.what());  // The sum of two sizes can pass the limit.
  }
  return true;
}

bool exercise_data(std::string_view bytes) {
  static const std::array kConsumers{
      Consumer{parse("data y[N]\nindex g[N] into J from 1\nparam a\noutput t = scatter_add(a * y, g)")},
      Consumer{parse("data u[J]\nindex g[N] into J, h[N] into J\nparam a\noutput t = u * scatter_add((a * u)[g], h)")},
      Consumer{parse("data s, log_y[N], X[N, K]\nparam a\noutput t = (s * a * log_y) @ X")},
      Consumer{
          parse("data T[J, M, K]\nindex c[N, 2] into K\nparam a\noutput t = sum(a * T[:, :, c], axis=(1, 2, 3))")}};
  Data data;
  try {
    data = io::parse_data(bytes, "d");
  } catch (const Error& error) {
    require(std::string_view(error.what()).starts_with("d:"), std::string("a message has no file: ") + error.what());
    return false;
  }
  for (const auto& [name, array] : data) {
    std::size_t count = 1;
    for (const std::size_t length : array.shape) count *= length;
    require(count == array.values.size() || !array.defect.empty(), "an array does not have its shape");
  }
  for (const Consumer& consumer : kConsumers) consumer.consume(data);
  return true;
}

}  // namespace vecfuse::test
