//! The diomp runtime: one-sided access to what ranks map and allocate.
