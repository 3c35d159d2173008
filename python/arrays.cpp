#include "python/arrays.hpp"

#include <nanobind/stl/string.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <array>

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

template <class... Length>
nb::object new_array(Length... lengths) {
  const std::array shape{static_cast<npy_intp>(lengths)...};
  PyObject* array = PyArray_SimpleNew(shape.size(), shape.data(), NPY_DOUBLE);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

Result::Result(std::size_t length) : array(new_array(length)), values(values_of(array)) {}

Result::Result(std::size_t rows, std::size_t columns) : array(new_array(rows, columns)), values(values_of(array)) {}

Argument::Argument(const char* name, nb::handle given) {
  if (!holds_plain_doubles(given) || PyArray_NDIM(as_array(given)) != 1) {
    converted_ = nb::module_::import_("vecfuse._arrays").attr("vector")(name, given);
    given = converted_;
  }
  values_ = values_of(given);
}

Data to_data(const nb::dict& arrays) {
  Data data;
  for (const auto [name, given] : arrays) {
    Array& array = data[nb::cast<std::string>(nb::str(name))];
    if (holds_plain_doubles(given)) {
      const std::span shape(PyArray_DIMS(as_array(given)), PyArray_NDIM(as_array(given)));
      const std::span values = values_of(given);
      array.shape.assign(shape.begin(), shape.end());
      array.values.assign(values.begin(), values.end());
    } else {
      array.defect = nb::str(given).c_str();
    }
  }
  return data;
}

}  // namespace vecfuse::python
