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
  if (const std::size_t rows = api::length_of(values, 0); rows != labels.size())
    throw usage_error("there are {} labels for {} entries", labels.size(), rows);
  io::Provenance provenance = values.provenance ? *values.provenance : io::Provenance();
  provenance.set_keys(0, Array::labels(labels).provenance->labels);
  values.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  return values;
}

}  // namespace vecfuse
