//! libdiomp.so: the C API and LLVM's offloading entry points.
