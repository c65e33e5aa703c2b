//! Device memory and copies behind one trait.
