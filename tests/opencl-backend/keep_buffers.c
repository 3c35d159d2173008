// Preloaded under Oclgrind, so that no buffer is released. Once one has been, Oclgrind 21.10 reports values in later
// buffers as uninitialised although a kernel has written them.

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage): OpenCL's name.
int clReleaseMemObject(void* buffer) {
  (void)buffer;
  return 0;
}
