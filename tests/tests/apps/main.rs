//! What users see first: the programs in `apps/` and `examples/`, the manual, and the public names.

mod align;
mod examples;
mod interface;
mod manual;
mod matmul;
mod seismic;
mod smooth;
mod xslookup;
