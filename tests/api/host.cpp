// A host that counts what the library does to its process, and exits with a model in a global. It prints only faults.

#include <dlfcn.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <optional>

#include "tests/support/sample.hpp"
#include "vecfuse/c_model.hpp"
#include "vecfuse/host.hpp"

using namespace vecfuse;

namespace {

long allocations = 0;
long threads = 0;

void expect(bool holds, const char* what, std::string_view strategy = "all") {
  if (!holds) std::printf("%s failed on %s\n", what, std::string(strategy).c_str());
}

/// Made before the library's own globals, so destroyed after them.
struct Global {
  ~Global() {  // NOLINT(bugprone-exception-escape): that would be a failure, as it should.
    expect(test::sample::is_right(*model), "a call at exit");
  }
  std::optional<Model> model;
} global;

void count_in_prepared_calls(Strategy strategy, bool rewrite_data) {
  constexpr std::size_t kRows = 40'001;  // Several blocks of a long sum, and a remainder.
  const Model model = Compiled(parse("data y[N], X[N, 1]\nindex g[N] into 2\nparam a[2], b[1]\n"
                                     "output lp = logsumexp(cumsum(a)) + sum(student_t_lpdf(y, exp(a[g]), X @ b, 2))"),
                               {.strategy = strategy, .rewrite_data = rewrite_data})
                          .bind({{"y", std::vector(kRows, 0.5)},
                                 {"X", Array(kRows, 1, std::vector(kRows, 1.0))},
                                 {"g", std::vector(kRows, 1.0)}});
  const auto& x = test::sample::kPoint;
  test::sample::Triple result{};
  std::array<double, 9> hessian{};
  double value = 0;
  const CModel handle = to_c(model);
  Workspace workspace(model);

  const long unprepared = allocations;
  for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Vjp, Mode::Hvp}) workspace.prepare(mode);
  vecfuse_log_density(3, x.data(), result.data(), &value, handle.get());
  const long prepared = allocations;
  expect(prepared > unprepared, "counting allocations", to_string(strategy));

  workspace.value(x);
  workspace.gradient(x, result);
  workspace.jvp(x, x);
  workspace.vjp(0, x, {&value, 1}, result);
  workspace.hvp(x, x, result);
  workspace.hessian(x, hessian);
  expect(vecfuse_log_density(3, x.data(), result.data(), &value, handle.get()) == 0, "a callback", to_string(strategy));
  expect(allocations == prepared, "no allocation", to_string(strategy));
}

void count_in_replacing(Strategy strategy) {
  constexpr std::size_t kRows = 20'001;
  const std::vector ones(kRows, 1.0);
  const std::vector twos(kRows, 2.0);
  const Data first{{"y", ones}, {"X", Array(kRows, 1, ones)}, {"g", ones}, {"h", ones}, {"s", 1.0}};
  const Data second{{"y", twos}, {"X", Array(kRows, 1, twos)}, {"g", twos}, {"s", 2.0}};
  Model model = Compiled(parse("data y[N], X[N, 1], s\nindex g[N] into 2 from 1\nindex h[N] into 2\nparam a[2], b[1]\n"
                               "output lp = sum(poisson_log_lpmf(y, a[g] + a[h] + X @ b / s))"),
                         {.strategy = strategy, .changing = {"y", "X", "g", "s"}})
                    .bind(first);
  const CModel handle = to_c(model);
  Workspace workspace(model);
  test::sample::Triple gradient{};
  const auto value = [&] { return workspace.gradient(test::sample::kPoint, gradient); };
  const double old_value = value();
  const char* name = "y";
  const double* values = twos.data();

  const long prepared = allocations;
  model.replace_data(second);
  const double new_value = value();
  model.replace_values({{"y", ones}, {"X", ones}, {"g", ones}, {"s", std::span(ones).first(1)}});
  expect(new_value != old_value && value() == old_value, "replacing", to_string(strategy));
  expect(vecfuse_replace_values(handle.get(), 1, &name, &kRows, &values, nullptr) == 0 && value() != old_value,
         "replacing from C", to_string(strategy));
  expect(allocations == prepared, "no allocation in replacing", to_string(strategy));
}

/// With an unrolled axis, or a flat one.
void count_with_arrays(Strategy strategy, std::size_t columns) {
  constexpr std::size_t kRows = 50;
  const std::vector ones(kRows * columns, 1.0);
  const std::vector twos(kRows * columns, 2.0);
  const std::array<std::size_t, 2> shape{kRows, columns};
  const std::string chosen = "strategy=" + std::string(to_string(strategy));
  const std::array<const char*, 4> options{chosen.c_str(), "changing=Y,c", "join=lp,T"};
  vecfuse_compiled* compiled = nullptr;
  vecfuse_data* data = nullptr;
  vecfuse_model* model = nullptr;
  vecfuse_workspace* workspace = nullptr;
  vecfuse_compile(
      "data Y[N, K]\nindex c[N, K] into K from 1\nparam(simplex) p[K]\nT = Y * p + p[c]\n"
      "output lp = sum(logsumexp(T, axis=1)) + sum(categorical_lpmf(c[:, 0], p))\noutput T",
      nullptr, options.data(), &compiled, nullptr);
  vecfuse_data_create(&data, nullptr);
  for (const char* name : {"Y", "c"}) vecfuse_data_set(data, name, 2, shape.data(), ones.data(), nullptr);
  vecfuse_bind(compiled, data, &model, nullptr);
  vecfuse_workspace_create(model, &workspace, nullptr);

  const std::vector x(columns - 1, 0.5);
  std::vector<double> results(1 + ones.size());
  double value = 0;
  const auto call = [&] {
    return vecfuse_gradient(workspace, x.size(), x.data(), results.data(), &value, nullptr) == 0 &&
           vecfuse_value(workspace, 2, x.size(), x.data(), results.size(), results.data(), nullptr) == 0;
  };
  const auto constrain = [&] {
    return vecfuse_constrain(workspace, x.size(), x.data(), columns, results.data(), nullptr) == 0;
  };
  vecfuse_prepare(workspace, VECFUSE_MODE_GRADIENT, 0, nullptr);
  vecfuse_prepare(workspace, VECFUSE_MODE_VALUE, 2, nullptr);
  constrain();
  const std::array names{"Y", "c"};
  const std::array sizes{twos.size(), twos.size()};
  const std::array values{twos.data(), twos.data()};

  const long prepared = allocations;
  expect(constrain() && call(), "calls with arrays", to_string(strategy));
  const double old_value = value;
  expect(vecfuse_replace_values(model, 2, names.data(), sizes.data(), values.data(), nullptr) == 0 && call() &&
             value != old_value,
         "replacing arrays", to_string(strategy));
  expect(allocations == prepared, "no allocation with arrays", to_string(strategy));
  vecfuse_workspace_free(workspace);
  vecfuse_model_free(model);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
}

/// One is registered from C++ and one from C, and both are the identity.
void count_with_host_functions(Strategy strategy) {
  register_function("same", {.value = [](auto x, auto y) { y[0] = x[0][0]; },
                             .vjp = [](auto, auto, auto cotangent, auto adjoints) { adjoints[0][0] = cotangent[0]; },
                             .jvp = [](auto, auto, auto tangents, auto slope) { slope[0] = tangents[0][0]; },
                             .hvp = [](auto...) {}});
  using In = const vecfuse_array*;
  vecfuse_function from_c{.arity = 1};
  from_c.value = [](void*, In x, In y, char*) { return *y->values = *x->values, 0; };
  from_c.vjp = [](void*, In, In, In cotangent, In adjoints, char*) {
    return *adjoints->values = *cotangent->values, 0;
  };
  from_c.jvp = from_c.vjp;
  from_c.hvp = [](void*, In, In, In, In, In, char*) { return 0; };
  vecfuse_register_function("same_from_c", &from_c, nullptr);
  Workspace workspace(Compiled(parse("param a\nfunction step(h, row) = same(h * a) * row\n"
                                     "function rate(t, h) = same_from_c(-a * h)\n"
                                     "output lp = scan(step, 1, [1, 2])[1] + same_from_c(a^3) + ode(rate, 1, 0, 1)"),
                               {.strategy = strategy})
                          .bind({}));
  for (const Mode mode : {Mode::Gradient, Mode::Hvp}) workspace.prepare(mode);
  const std::array x{1.0};
  std::array<double, 1> slope{};
  std::array<double, 1> curvature{};

  const long prepared = allocations;
  workspace.gradient(x, slope);
  workspace.hvp(x, x, curvature);
  expect(allocations == prepared, "no allocation with host functions", to_string(strategy));
  expect(std::abs(slope[0] - 7 + std::exp(-1)) + std::abs(curvature[0] - 10 - std::exp(-1)) < 1e-6, "host functions",
         to_string(strategy));
}

void count_with_recurrences(Strategy strategy) {
  const Program program = parse(R"(
    data y[T]
    param a, start[12]
    function rate(t, amount) = -a * amount
    function inner(x, e) = tanh(a * x + e)
    function step(x, e) = ode(rate, x, 0, 0.1) + scan(inner, e, x)
    output lp = sum(scan(step, start, y)^2) + sum(ode(rate, start[:2], 0, cumsum(y))))");
  Workspace workspace(Compiled(program, {.strategy = strategy}).bind({{"y", std::vector(20, 0.25)}}));
  const std::vector x(13, 0.5);
  std::vector<double> result(x.size());
  for (const Mode mode : {Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Hvp}) workspace.prepare(mode);

  const long prepared = allocations;
  workspace.hvp(x, x, result);
  const double total = workspace.value(x) + workspace.gradient(x, result) + workspace.jvp(x, x).derivative;
  expect(std::isfinite(total), "calls with recurrences", to_string(strategy));
  expect(allocations == prepared, "no allocation with recurrences", to_string(strategy));
}

std::vector<sighandler_t> signal_handlers() {
  std::vector<sighandler_t> handlers;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    handlers.push_back(action.sa_handler);
  }
  return handlers;
}

}  // namespace

// These stand in for glibc's functions, in the whole process.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*,
// misc-use-internal-linkage)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t bytes) noexcept { return ++allocations, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) noexcept { return ++allocations, __libc_calloc(count, bytes); }
void* realloc(void* old, size_t bytes) noexcept { return ++allocations, __libc_realloc(old, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return ++allocations, __libc_memalign(alignment, bytes);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* argument) noexcept {
  ++threads;
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, run,
                                                                                         argument);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-inconsistent-declaration-*,
// misc-use-internal-linkage)

int main() {  // NOLINT(bugprone-exception-escape): that would be a failure, as it should.
  for (const Strategy strategy : strategies()) {
    if (strategy == Strategy::OpenCl) continue;
    for (const bool rewrite_data : {false, true}) count_in_prepared_calls(strategy, rewrite_data);
    count_in_replacing(strategy);
    count_with_host_functions(strategy);
    count_with_recurrences(strategy);
    for (const std::size_t columns : {3, 20}) count_with_arrays(strategy, columns);
  }
  vecfuse_compiled* compiled = nullptr;
  expect(vecfuse_compile("output", nullptr, nullptr, &compiled, nullptr) == VECFUSE_ERROR_PROGRAM, "a silent error");
  expect(threads == 0, "no thread");
  for (const sighandler_t handler : signal_handlers()) expect(handler == SIG_DFL || handler == SIG_IGN, "no handler");
  global.model = test::sample::model();
  Workspace(*global.model).prepare(Mode::Gradient);
}
