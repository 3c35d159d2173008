#include "bindings/python/arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "api/bind/grouping.hpp"
#include "bindings/python/gil.hpp"
#include "io/labels/provenance.hpp"
#include "ir/array/limits.hpp"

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

nb::object new_array(std::span<const std::size_t> shape) {
  std::array<npy_intp, array::kMostAxes> lengths{};
  if (shape.size() > lengths.size()) throw std::logic_error("an array has too many axes");
  std::ranges::copy(shape, lengths.begin());
  PyObject* array = PyArray_SimpleNew(static_cast<int>(shape.size()), lengths.data(), NPY_DOUBLE);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

/// By a function of `_arrays`.
nb::object convert(const char* function, const nb::tuple& arguments) {
  const nb::object converter = nb::module_::import_("vecfuse._arrays").attr(function);
  PyObject* converted = call_python(converter.ptr(), arguments.ptr());
  if (converted == nullptr) throw nb::python_error();
  return nb::steal(converted);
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
  if (given.contains("keys")) provenance.set_keys(0, to_labels(given["keys"]));
  if (given.contains("inner_keys")) {
    for (const auto [axis, keys] : nb::dict(given["inner_keys"]))
      provenance.set_keys(nb::cast<std::size_t>(axis), to_labels(keys));
  }
  if (given.contains("shape")) array.shape = nb::cast<std::vector<std::size_t>>(given["shape"]);
  array.provenance = std::make_shared<const io::Provenance>(std::move(provenance));
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Result::Result(std::span<const std::size_t> shape) : array(new_array(shape)), values(values_of(array)) {}

nb::object Result::unwrapped() const { return PyArray_NDIM(as_array(array)) == 0 ? nb::float_(values.front()) : array; }

Argument::Argument(const char* name, nb::handle given) {
  if (!holds_plain_doubles(given) || PyArray_NDIM(as_array(given)) != 1) {
    converted_ = convert("vector", nb::make_tuple(name, given));
    given = converted_;
  }
  values_ = values_of(given);
}

Argument::Argument(const char* name, nb::handle given, std::span<const std::size_t> shape) {
  const auto has_shape = [&](PyArrayObject* array) {
    return std::ranges::equal(std::span(PyArray_DIMS(array), PyArray_NDIM(array)), shape,
                              [](npy_intp a, std::size_t b) { return std::cmp_equal(a, b); });
  };
  if (!holds_plain_doubles(given) || !has_shape(as_array(given))) {
    const std::vector lengths(shape.begin(), shape.end());
    converted_ = convert("shaped", nb::make_tuple(name, given, lengths));
    given = converted_;
  }
  values_ = values_of(given);
}

Conversion::Conversion(std::span<const std::size_t> shape) : room_(new_array(shape)) {}

std::optional<std::span<const double>> Conversion::read(nb::handle given) const {
  if (PyFloat_Check(given.ptr()) && PyArray_NDIM(as_array(room_)) == 0) {
    values_of(room_).front() = PyFloat_AsDouble(given.ptr());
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
      if (array.shape.size() > 1) labelled["shape"] = array.shape;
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
