#pragma once

#include <functional>

// A driver's compiler recurses as deep as a program is long, and a driver may abort if it cannot start a thread.
namespace vecfuse::opencl {

/// Does `work` on a new thread with a large stack, and waits. Throws Error if the thread cannot start; nothing may be
/// thrown from `work`.
void on_large_stack(const std::function<void()>& work);

/// Makes the call in which the drivers start their threads, so that those get a stack of the usual size or more. Throws
/// Error in its place unless there is room for a thread on each core, which is what a driver for the CPU starts.
void start_drivers(const std::function<void()>& first_call);

}  // namespace vecfuse::opencl
