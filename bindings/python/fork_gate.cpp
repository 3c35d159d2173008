#include "bindings/python/fork_gate.hpp"

#include "bindings/python/gil.hpp"

namespace vecfuse::python {
namespace {

int waiting_forks = 0;
int gates = 0;
/// A host function may itself fork, or call a model.
thread_local int own_gates = 0;

void let_others_run() {
  without_gil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
}

}  // namespace

void ForkGate::enter() {
  while (waiting_forks > 0 && own_gates == 0) let_others_run();
  ++gates;
  ++own_gates;
}

void ForkGate::leave() {
  --gates;
  --own_gates;
}

void ForkGate::before_fork() {
  ++waiting_forks;
  gates -= own_gates;
  while (gates > 0) let_others_run();
}

void ForkGate::in_parent() {
  --waiting_forks;
  gates += own_gates;
}

void ForkGate::in_child() {
  waiting_forks = 0;
  gates = own_gates;
}

}  // namespace vecfuse::python
