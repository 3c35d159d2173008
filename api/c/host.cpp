// The C interface: registering the host's functions.

#include "vecfuse/host.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <stdexcept>

#include "api/c/boundary.hpp"
#include "api/c/formulas.hpp"
#include "vecfuse/error.hpp"

using namespace vecfuse;
using api::required;

static_assert(VECFUSE_MOST_ARGUMENTS == kMostHostArguments);

namespace {

/// The host's table, which is released with the last program that has it.
struct Callbacks : vecfuse_function {
  explicit Callbacks(const vecfuse_function& given) : vecfuse_function(given) {}
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;
  ~Callbacks() {
    if (is_owned && release != nullptr) release(context);
  }

  bool is_owned = false;
};

/// Arrays as C has them. They are on the stack, since calls allocate nothing and threads share the function.
class CArrays {
 public:
  template <class T>
  explicit CArrays(std::span<const HostArray<T>> arrays) {
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      const auto& [values, shape, is_active] = arrays[k];
      arrays_[k] = {const_cast<double*>(values.data()), values.size(), shape.size(), shape.data(), is_active};
    }
  }
  template <class T>
  explicit CArrays(const HostArray<T>& array) : CArrays(std::span(&array, 1)) {}

  const vecfuse_array* data() const { return arrays_.data(); }

 private:
  std::array<vecfuse_array, kMostHostArguments> arrays_;
};

/// What a callback writes: the cause of its failure, or a shape.
class Reply {
 public:
  Reply() { text_.front() = '\0'; }

  char* room() { return text_.data(); }
  const char* text() {
    text_.back() = '\0';
    return text_.data();
  }
  void check(int status) {
    if (status != 0) throw std::runtime_error(text_.front() != '\0' ? text() : fmt::format("status {}", status));
  }

 private:
  std::array<char, VECFUSE_REPLY_ROOM> text_;
};

/// It is empty if the callback is NULL.
template <class Rule, class Callback>
Rule to_rule(const std::shared_ptr<Callbacks>& callbacks, Callback callback) {
  if (callback == nullptr) return {};
  return [callbacks, callback](const auto&... arrays) {
    Reply reply;
    reply.check(callback(callbacks->context, CArrays(arrays).data()..., reply.room()));
  };
}

Shape call_shape_rule(const Callbacks& callbacks, const std::vector<Shape>& shapes) {
  std::vector<std::string> texts(shapes.size());
  std::vector<const char*> pointers;
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    for (const Size& size : shapes[k]) texts[k] += (texts[k].empty() ? "" : ", ") + size.to_string();
    pointers.push_back(texts[k].c_str());
  }
  Reply reply;
  reply.check(callbacks.shape(callbacks.context, pointers.data(), reply.room()));
  return api::parse_shape(reply.text());
}

}  // namespace

vecfuse_status vecfuse_register_function(const char* name, const vecfuse_function* function, char** message) {
  return api::guarded(message, [&] {
    const auto callbacks = std::make_shared<Callbacks>(*required(function, "function"));
    HostFunction rules{.arity = function->arity,
                       .value = to_rule<decltype(rules.value)>(callbacks, function->value),
                       .vjp = to_rule<decltype(rules.vjp)>(callbacks, function->vjp),
                       .jvp = to_rule<decltype(rules.jvp)>(callbacks, function->jvp),
                       .hvp = to_rule<decltype(rules.hvp)>(callbacks, function->hvp)};
    if (function->shape != nullptr)
      rules.shape = [callbacks](const std::vector<Shape>& shapes) { return call_shape_rule(*callbacks, shapes); };
    register_function(required(name, "name"), std::move(rules));
    callbacks->is_owned = true;
  });
}

vecfuse_status vecfuse_unregister_function(const char* name, char** message) {
  return api::guarded(message, [&] {
    if (!unregister_function(required(name, "name")))
      throw Error(Error::Kind::Usage, fmt::format("no function is registered as '{}'", name));
  });
}
