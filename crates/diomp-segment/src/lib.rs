//! Global memory: chunks, allocator and directory.
