#include "io/json/manifest.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

using Json = nlohmann::json;

Json to_json(const Manifest::Origin& origin) {
  Json json{{"file", origin.file}, {"column", origin.provenance.column}, {"rows", Json::array()}};
  if (origin.provenance.rows) {
    for (const auto& [position, row] : origin.provenance.rows->jumps()) json["rows"].push_back({position, row});
  }
  return json;
}

Manifest::Origin read_origin(const Json& json) {
  std::map<std::size_t, std::size_t> jumps;
  for (const Json& jump : json.at("rows")) jumps[jump.at(0)] = jump.at(1);
  auto rows = std::make_shared<RowNumbers>();
  for (const auto& [position, row] : jumps) rows->note(position, row);
  return {json.at("file"), {json.at("column"), std::move(rows)}};
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  Json json{{"format", manifest.format},
            {"reason", manifest.reason},
            {"machine", manifest.machine},
            {"source", manifest.source},
            {"options",
             {{"strategy", manifest.strategy},
              {"max_vector_bits", manifest.max_vector_bits},
              {"device", manifest.device},
              {"precision", manifest.precision},
              {"threads", manifest.threads}}},
            {"gradient", manifest.gradient},
            {"jvp", manifest.jvp},
            {"hvp", manifest.hvp},
            {"origins", Json::object()}};
  for (const auto& [name, origin] : manifest.origins) json["origins"][name] = to_json(origin);
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Manifest parse_manifest(std::string_view text, const std::string& origin) try {
  const Json json = Json::parse(text);
  const int format = json.at("format");
  if (format < 1 || format > kDumpFormat) {
    throw Error(Error::Kind::Data, fmt::format("{}: the dump has format {}, but this version of vecfuse reads only "
                                               "formats 1 to {}",
                                               origin, format, kDumpFormat));
  }
  const Json& options = json.at("options");
  Manifest manifest{json.at("reason"),
                    json.at("machine"),
                    json.at("source"),
                    options.at("strategy"),
                    options.at("max_vector_bits"),
                    options.at("device"),
                    options.at("precision"),
                    json.at("gradient"),
                    json.at("jvp"),
                    json.at("hvp"),
                    options.value("threads", 1),
                    format};
  for (const auto& [name, value] : json.at("origins").items()) manifest.origins[name] = read_origin(value);
  return manifest;
} catch (const Json::exception& error) {
  throw Error(Error::Kind::Data, fmt::format("{}: the dump is damaged: {}", origin, error.what()));
}

}  // namespace vecfuse::io
