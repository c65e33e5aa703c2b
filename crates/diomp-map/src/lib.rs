//! The OpenMP data environment.
