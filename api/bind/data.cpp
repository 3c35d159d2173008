#include "vecfuse/data.hpp"

#include "api/bind/grouping.hpp"
#include "io/labels/provenance.hpp"
#include "io/text/cell.hpp"
#include "io/text/errors.hpp"

namespace vecfuse {

Array Array::labels(const std::vector<std::string>& labels) {
  const auto text = std::make_shared<io::Labels>();
  for (const std::string& label : labels) {
    if (label.find('\0') != std::string::npos) throw data_error("a label has a null character in it");
    text->append(io::trim(label));
  }
  Array array(std::vector<double>{});
  if (!labels.empty()) array.defect = "has labels, not numbers";
  array.provenance = std::make_shared<const io::Provenance>(io::Provenance{.labels = text});
  return array;
}

Array Array::by_label(const std::vector<std::string>& labels, Array values) {
  if (values.shape.empty()) throw usage_error("a scalar cannot be given by label");
  const io::Labels* text = api::text_of(values);
  if (const std::size_t rows = text != nullptr ? text->size() : values.shape[0]; rows != labels.size())
    throw usage_error("there are {} labels for {} entries", labels.size(), rows);
  io::Provenance provenance = values.provenance ? *values.provenance : io::Provenance();
  io::Table table{io::Table::Kind::Keyed, {{.labels = Array::labels(labels).provenance->labels}}};
  if (provenance.table) table.summaries = provenance.table->summaries;
  provenance.table = std::make_shared<const io::Table>(std::move(table));
  values.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  return values;
}

}  // namespace vecfuse
