//! The extended directives: storage, smart transfer and collectives.

mod collectives;
mod fortran;
mod smart;
mod smart_properties;
mod storage;
mod streaming;
