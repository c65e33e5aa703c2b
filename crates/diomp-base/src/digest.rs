use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// A hash that every rank of a job works out alike.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
