#include "bindings/python/arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>

#include "api/bind/grouping.hpp"
#include "io/labels/provenance.hpp"

namespace vecfuse::python {
namespace {

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// A subclass does not count, since it may have a mask.
bool holds_plain_doubles(nb::handle object) {
  return PyArray_CheckExact(object.ptr()) && PyArray_TYPE(as_array(object)) == NPY_DOUBLE &&
         PyArray_ISCARRAY_RO(as_array(object));
}

std::span<double> values_of(nb::handle object) {
  PyArrayObject* array = as_array(object);
  return {static_cast<double*>(PyArray_DATA(array)), static_cast<std::size_t>(PyArray_SIZE(array))};
}

/// It has at most two dimensions.
nb::object new_array(std::span<const std::size_t> shape) {
  std::array<npy_intp, 2> lengths{};
  std::ranges::copy(shape, lengths.begin());
  PyObject* array = PyArray_SimpleNew(static_cast<int>(shape.size()), lengths.data(), NPY_DOUBLE);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

/// Of doubles, or else of a defect.
Array to_array(nb::handle given) {
  Array array(std::vector<double>{});
  if (holds_plain_doubles(given)) {
    const std::span shape(PyArray_DIMS(as_array(given)), PyArray_NDIM(as_array(given)));
    const std::span values = values_of(given);
    array.shape.assign(shape.begin(), shape.end());
    array.values.assign(values.begin(), values.end());
  } else {
    array.defect = nb::str(given).c_str();
  }
  return array;
}

std::shared_ptr<const io::Labels> to_labels(nb::handle strings) {
  return Array::labels(nb::cast<std::vector<std::string>>(strings)).provenance->labels;
}

std::shared_ptr<const io::Table> to_table(io::Table::Kind kind, nb::handle columns) {
  const auto table = std::make_shared<io::Table>(io::Table{kind});
  for (const nb::handle column : columns) {
    io::Key& key = table->keys.emplace_back(io::Key{nb::cast<std::string>(column[0])});
    const nb::object entries = column[1];
    if (holds_plain_doubles(entries)) {
      key.numbers = to_array(entries).values;
    } else {
      key.labels = to_labels(entries);
    }
  }
  return table;
}

/// Of a `_tables.Labelled`.
Array to_labelled_array(const nb::dict& given) {
  using Kind = io::Table::Kind;
  Array array = to_array(given["values"]);
  io::Provenance provenance;
  if (given.contains("labels")) provenance.labels = to_labels(given["labels"]);
  if (given.contains("levels")) provenance.levels = to_labels(given["levels"]);
  if (given.contains("beside")) provenance.table = to_table(Kind::Columns, given["beside"]);
  if (given.contains("headings")) provenance.headings = to_table(Kind::Columns, given["headings"]);
  if (given.contains("keys")) {
    provenance.table =
        std::make_shared<const io::Table>(io::Table{Kind::Keyed, {{.labels = to_labels(given["keys"])}}});
  }
  array.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Result::Result(std::size_t length) : array(new_array({&length, 1})), values(values_of(array)) {}

Result::Result(std::size_t rows, std::size_t columns)
    : array(new_array(std::array{rows, columns})), values(values_of(array)) {}

Argument::Argument(const char* name, nb::handle given) {
  if (!holds_plain_doubles(given) || PyArray_NDIM(as_array(given)) != 1) {
    converted_ = nb::module_::import_("vecfuse._arrays").attr("vector")(name, given);
    given = converted_;
  }
  values_ = values_of(given);
}

Conversion::Conversion(std::span<const std::size_t> shape) : room_(new_array(shape)) {}

std::optional<std::span<const double>> Conversion::read(nb::handle given) const {
  if (PyFloat_Check(given.ptr()) && PyArray_NDIM(as_array(room_)) == 0) {
    values_of(room_).front() = PyFloat_AS_DOUBLE(given.ptr());
    return values_of(room_);
  }
  if (!PyArray_CheckExact(given.ptr()) || !PyArray_SAMESHAPE(as_array(given), as_array(room_))) return std::nullopt;
  if (holds_plain_doubles(given)) return values_of(given);
  const int type = PyArray_TYPE(as_array(given));
  if (!PyTypeNum_ISBOOL(type) && !PyTypeNum_ISINTEGER(type) && !PyTypeNum_ISFLOAT(type)) return std::nullopt;
  if (PyArray_CopyInto(as_array(room_), as_array(given)) < 0) throw nb::python_error();
  return values_of(room_);
}

nb::dict to_entries(const Data& data) {
  nb::dict entries;
  for (const auto& [name, array] : data) {
    if (const io::Labels* labels = api::text_of(array)) {
      nb::dict labelled;
      labelled["values"] = array.defect;
      labelled["labels"] = api::rows_of(*labels);
      entries[name.c_str()] = labelled;
    } else {
      const nb::object numbers = new_array(array.shape);
      std::ranges::copy(array.values, values_of(numbers).begin());
      entries[name.c_str()] = numbers;
    }
  }
  return entries;
}

Data to_data(const nb::dict& arrays) {
  Data data;
  for (const auto [name, given] : arrays) {
    data[nb::cast<std::string>(nb::str(name))] =
        nb::isinstance<nb::dict>(given) ? to_labelled_array(nb::borrow<nb::dict>(given)) : to_array(given);
  }
  return data;
}

}  // namespace vecfuse::python
