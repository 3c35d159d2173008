// The C interface: files and diagnosis.

#include <algorithm>

#include "api/c/boundary.hpp"
#include "io/labels/reading.hpp"
#include "io/text/errors.hpp"
#include "io/text/json_text.hpp"
#include "ir/lower/program.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/files.hpp"

using namespace vecfuse;
using api::give_text;
using api::guarded;
using api::required;

namespace {

Evaluation evaluation_of(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                         const double* x) {
  const std::span point = api::required_array(x, dimension, "x");
  return {required(compiled, "compiled")->program,
          required(data, "data")->arrays,
          {point.begin(), point.end()},
          compiled->options};
}

void add_file(vecfuse_data* data, const char* path, DecimalMark mark) {
  Data& arrays = required(data, "data")->arrays;
  for (auto& [name, array] : read_data({required(path, "path")}, mark)) io::add(arrays, name, std::move(array));
}

}  // namespace

vecfuse_status vecfuse_data_read(vecfuse_data* data, const char* path, char** message) {
  return guarded(message, [&] { add_file(data, path, DecimalMark::Unstated); });
}

vecfuse_status vecfuse_data_read_decimal(vecfuse_data* data, const char* path, char decimal_mark, char** message) {
  return guarded(message, [&] {
    if (decimal_mark != '.' && decimal_mark != ',') throw usage_error("the decimal mark must be '.' or ','");
    add_file(data, path, static_cast<DecimalMark>(decimal_mark));
  });
}

vecfuse_status vecfuse_element_labels(const vecfuse_compiled* compiled, const vecfuse_data* data, const char* name,
                                      char** json, char** message) {
  return give_text(json, "json", message, [&] {
    auto labels = element_labels(required(compiled, "compiled")->program, required(data, "data")->arrays);
    std::string list;
    io::append_json(list, labels[required(name, "name")]);
    return list;
  });
}

vecfuse_status vecfuse_explain(const vecfuse_compiled* compiled, const char* form, char** text, char** message) {
  return give_text(text, "text", message, [&] {
    const Explanation chosen = form != nullptr ? parse_explanation(form) : Explanation::Stages;
    required(compiled, "compiled");
    return explain(compiled->program, chosen, compiled->options);
  });
}

vecfuse_status vecfuse_explain_with_data(const vecfuse_compiled* compiled, const vecfuse_data* data, const char* form,
                                         char** text, char** message) {
  return give_text(text, "text", message, [&] {
    const Explanation chosen = form != nullptr ? parse_explanation(form) : Explanation::Stages;
    required(compiled, "compiled");
    return explain(compiled->program, required(data, "data")->arrays, chosen, compiled->options);
  });
}

vecfuse_status vecfuse_probe(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                             const double* x, const char* name, size_t* size, double* values, double* adjoint,
                             char** message) {
  return guarded(message, [&] {
    const std::size_t room = *required(size, "size");
    const Probe found =
        probe(evaluation_of(compiled, data, dimension, x), {required(name, "name")}, adjoint != nullptr)[0];
    *size = found.values.size();
    if ((values != nullptr || adjoint != nullptr) && room < *size)
      throw usage_error("'{}' has {} elements, but there is room for {}", name, *size, room);
    if (values != nullptr) std::ranges::copy(found.values, values);
    if (adjoint != nullptr) std::ranges::copy(found.adjoint, adjoint);
  });
}

vecfuse_status vecfuse_find_non_finite(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                       const double* x, vecfuse_mode mode, size_t output, char** text, char** message) {
  return give_text(text, "text", message, [&] {
    const auto found = find_non_finite(evaluation_of(compiled, data, dimension, x), api::mode_of(mode), output);
    return found ? std::optional(found->text) : std::nullopt;
  });
}

vecfuse_status vecfuse_cross_check(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                   const double* x, int* passed, char** text, char** message) {
  return give_text(text, "text", message, [&] {
    *required(passed, "passed") = 0;
    const CrossCheck check = cross_check(evaluation_of(compiled, data, dimension, x));
    *passed = check.agrees && check.is_finite ? 1 : 0;
    return check.text;
  });
}

vecfuse_status vecfuse_write_dump(const vecfuse_compiled* compiled, const vecfuse_data* data, size_t dimension,
                                  const double* x, const char* reason, const char* folder, char** written,
                                  char** message) {
  return give_text(written, "written", message, [&] {
    Dump dump{evaluation_of(compiled, data, dimension, x), required(reason, "reason")};
    const ir::Program& program = ir::ProgramAccess::body(compiled->program);
    dump.gradient = program[program.outputs.front().node].is_scalar();
    return write_dump(dump, required(folder, "folder")).string();
  });
}
