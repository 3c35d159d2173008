// A dump is a folder of ordinary files, which `vecfuse eval` can also read, and a manifest.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "api/bind/bind.hpp"
#include "api/strategies.hpp"
#include "io/files.hpp"
#include "io/text/errors.hpp"
#include "io/text/json_array.hpp"
#include "ir/lower/program.hpp"
#include "lang/lexer.hpp"
#include "os/memory.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Role = array::Declaration::Role;

/// People keep dumps, so every format so far must stay readable. tests/diagnosis/dumps has one of each.
constexpr int kFormat = 2;

constexpr const char* kManifest = "dump.json";
constexpr const char* kProgram = "program.vf";
constexpr const char* kData = "data.json";
constexpr const char* kJvp = "jvp.json";
constexpr const char* kHvp = "hvp.json";

/// Free numbers must not pass for the parameters' own values.
const char* point_file(const Program& program) { return constraints_of(program).empty() ? "point.json" : "free.json"; }

void append_name(std::string& json, const std::string& name) {
  json += fmt::format("{}\n  {}: ", json == "{" ? "" : ",", io::json_string(name));
}

/// Where an input was in the user's files.
Json origin_of(const Array& array) {
  const io::Provenance provenance = array.provenance ? *array.provenance : io::Provenance();
  Json rows = Json::array();
  if (provenance.rows)
    for (const auto& [position, row] : provenance.rows->jumps()) rows.push_back({position, row});
  return {{"file", array.origin}, {"column", provenance.column}, {"rows", std::move(rows)}};
}

io::Provenance read_provenance(const Json& origin) {
  std::map<std::size_t, std::size_t> jumps;
  for (const Json& jump : origin.at("rows")) jumps[jump.at(0)] = jump.at(1);
  auto rows = std::make_shared<io::RowNumbers>();
  for (const auto& [position, row] : jumps) rows->note(position, row);
  return {origin.at("column"), std::move(rows)};
}

class Writer {
 public:
  explicit Writer(const Evaluation& evaluation)
      : program_(ir::ProgramAccess::graph(evaluation.program)),
        data_(program_, evaluation.data),
        sizes_(api::resolve_sizes(program_, data_)) {}

  std::string data(Json& origins) const {
    std::string json = "{";
    // With the levels stated, all else can follow them by position.
    std::set<std::string> labelled;
    for (const api::Grouping& grouping : data_.groupings()) {
      labelled.insert(grouping.name);
      append_name(json, grouping.name);
      io::append_json(json, grouping.labels);
    }
    for (const auto& [name, size] : sizes_) {
      if (labelled.contains(name) ||
          std::ranges::find(program_.inputs, name, &array::Declaration::name) != program_.inputs.end())
        continue;
      append_name(json, name);
      json += std::to_string(size);
    }
    for (const array::Declaration& input : program_.inputs) {
      if (input.varies() || labelled.contains(input.name) || data_.find(input.name) == nullptr) continue;
      const Array& array = *data_.find(input.name);
      os::require_memory(io::kBytesPerJsonNumber * static_cast<double>(array.values.size()), [] { return "the dump"; });
      append_name(json, input.name);
      append_array(json, input, array.shape, array.values);
      origins[input.name] = origin_of(array);
    }
    return json + "\n}\n";
  }

  std::string by_parameter(const char* name, std::span<const double> flat) const {
    std::size_t dimension = 0;
    for (const array::Declaration& input : program_.inputs)
      if (input.varies()) dimension += length(array::element_count(program_.lengths(input.shape)));
    if (flat.size() != dimension) throw usage_error("'{}' has {} elements, but needs {}", name, flat.size(), dimension);
    std::string json = "{";
    for (const array::Declaration& input : program_.inputs) {
      if (!input.varies()) continue;
      Array array(std::vector<std::size_t>(),
                  std::vector<double>(length(array::element_count(program_.lengths(input.shape)))));
      for (const Size& size : program_.lengths(input.shape)) array.shape.push_back(length(size));
      for (std::size_t at = 0; at < array.values.size(); ++at)
        array.values[input.by_columns ? api::from_columns(array.shape, at) : at] = flat[at];
      flat = flat.subspan(array.values.size());
      append_name(json, input.name);
      append_array(json, input, array.shape, array.values);
    }
    return json + "\n}\n";
  }

 private:
  std::size_t length(const Size& size) const { return static_cast<std::size_t>(ir::evaluate(size, sizes_)); }

  void append_array(std::string& json, const array::Declaration& input, std::span<const std::size_t> shape,
                    std::span<const double> values) const {
    const api::Grouping* grouping =
        input.role == Role::Index ? api::find_grouping(data_.groupings(), input.into) : nullptr;
    io::append_json_array(json, shape, {}, [&](std::size_t k) {
      if (grouping == nullptr) return io::append_json(json, values[k]);
      json += io::json_string(grouping->labels[static_cast<std::size_t>(values[k] - input.from)]);
    });
  }

  const array::Graph& program_;
  api::ResolvedInputs data_;
  api::SizeValues sizes_;
};

/// Format 1 has no levels: the groups of a size were the sorted labels of its indices.
void state_sorted_levels(const array::Interface& program, Data& data) {
  std::map<std::string, std::set<std::string>> by_size;
  for (const array::Declaration& input : program.inputs) {
    const auto entry = input.role == Role::Index ? data.find(input.name) : data.end();
    const io::Labels* labels = entry != data.end() ? api::text_of(entry->second) : nullptr;
    if (labels == nullptr) continue;
    for (const std::string_view label : labels->factor().distinct)
      by_size[program.sizes[input.into].to_string()].emplace(label);
  }
  for (const auto& [size, labels] : by_size) data[size] = Array::labels({labels.begin(), labels.end()});
}

std::string describe_machine(const Options& options) {
  const std::string library = fmt::format("vecfuse {}", version());
  if (options.strategy != Strategy::OpenCl) return library + " on the CPU";
  try {
    const Device device = choose_device(options.device, options.precision);
    return fmt::format("{} on {} ({}, driver {})", library, device.name, device.platform, device.driver);
  } catch (const Error& error) {
    return fmt::format("{} on a device that did not answer: {}", library, error.what());
  }
}

/// A folder that no other dump has or will have, even one that another process is writing.
fs::path claim_folder(const fs::path& folder) try {
  fs::create_directories(folder);
  if (fs::is_empty(folder)) {
    const int claim = open((folder / kProgram).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (claim >= 0 && close(claim) == 0) return folder;
  }
  for (int number = 2;; ++number) {
    const fs::path inner = folder / fmt::format("dump-{}", number);
    if (!fs::exists(fs::symlink_status(inner)) && fs::create_directory(inner)) return inner;
  }
} catch (const fs::filesystem_error& error) {
  throw usage_error("{}: cannot make the folder: {}", folder.string(), error.code().message());
}

}  // namespace

fs::path write_dump(const Dump& dump, const fs::path& folder) {
  const auto& [program, data, x, options] = dump.evaluation;
  Json manifest{{"format", kFormat},
                {"reason", dump.reason},
                {"machine", describe_machine(options)},
                {"source", ir::ProgramAccess::body(program).source},
                {"options",
                 {{"strategy", to_string(options.strategy.value_or(api::default_strategy()))},
                  {"max_vector_bits", options.max_vector_bits},
                  {"device", options.device},
                  {"precision", to_string(options.precision)},
                  {"changing", options.changing},
                  {"rewrite_data", options.rewrite_data},
                  {"jacobian", options.jacobian},
                  {"threads", options.threads}}},
                {"gradient", dump.gradient},
                {"jvp", dump.jvp_direction.has_value()},
                {"hvp", dump.hvp_direction.has_value()},
                {"origins", Json::object()}};
  const Writer writer(dump.evaluation);
  const std::string* text = ir::ProgramAccess::text(program);
  std::vector<std::pair<const char*, std::string>> files;
  files.emplace_back(kProgram, text != nullptr ? *text : program.to_text());
  files.emplace_back(kData, writer.data(manifest["origins"]));
  files.emplace_back(point_file(program), writer.by_parameter("x", x));
  if (dump.jvp_direction) files.emplace_back(kJvp, writer.by_parameter("jvp_direction", *dump.jvp_direction));
  if (dump.hvp_direction) files.emplace_back(kHvp, writer.by_parameter("hvp_direction", *dump.hvp_direction));
  // Last, so that a folder which has it is whole.
  files.emplace_back(kManifest, manifest.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");

  const fs::path claimed = claim_folder(folder);
  for (const auto& [name, content] : files) io::write_text(claimed / name, content);
  return claimed;
}

Dump read_dump(const fs::path& folder) try {
  std::error_code unknown;
  if (!fs::is_regular_file(folder / kManifest, unknown))
    throw usage_error("{}: this is not a dump: it has no {}", folder.string(), kManifest);
  const Json manifest = Json::parse(io::read_text(folder / kManifest));
  const int format = manifest.at("format");
  if (format < 1 || format > kFormat) {
    throw data_error("{}: the dump has format {}, but this version of vecfuse reads only formats 1 to {}",
                     (folder / kManifest).string(), format, kFormat);
  }
  const Program program = parse(io::read_text(folder / kProgram, lang::kMostTextBytes + 1), manifest.at("source"));

  Data data = io::read_data({folder / kData});
  const array::Graph& body = ir::ProgramAccess::graph(program);
  if (format == 1) state_sorted_levels(body, data);
  for (const auto& [name, origin] : manifest.at("origins").items()) {
    io::Provenance provenance = read_provenance(origin);
    const std::string file = origin.at("file");
    const auto array = data.find(name);
    if (array == data.end()) continue;
    provenance.labels = array->second.provenance->labels;
    array->second.origin = file;
    array->second.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  }
  const api::ResolvedInputs resolved(body, data);
  const api::SizeValues sizes = api::resolve_sizes(body, resolved);
  const auto read_flat = [&](const char* name) {
    return api::flatten_parameters(body, sizes, resolved.groupings(), io::read_data({folder / name}));
  };
  const Json& stored = manifest.at("options");
  Options options{parse_strategy(stored.at("strategy").get<std::string>()), stored.at("max_vector_bits"),
                  stored.at("device"), parse_precision(stored.at("precision").get<std::string>())};
  options.changing = stored.value("changing", options.changing);
  options.rewrite_data = stored.value("rewrite_data", false);  // Older dumps were made from every row.
  options.jacobian = stored.value("jacobian", true);
  options.threads = stored.value("threads", 1);
  return {{program, std::move(data), read_flat(point_file(program)), options},
          manifest.at("reason"),
          manifest.at("gradient"),
          manifest.at("jvp").get<bool>() ? std::optional(read_flat(kJvp)) : std::nullopt,
          manifest.at("hvp").get<bool>() ? std::optional(read_flat(kHvp)) : std::nullopt,
          manifest.at("machine")};
} catch (const Json::exception& error) {
  throw data_error("{}: the dump is damaged: {}", (folder / kManifest).string(), error.what());
}

}  // namespace vecfuse
