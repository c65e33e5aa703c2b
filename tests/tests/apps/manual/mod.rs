//! The manual is true: its examples run, its links lead somewhere, and its references are complete.
//!
//! Every C, C++ and Fortran block of a page is built and run, in one of three ways:
//!
//! - **A fragment** is pasted into a scaffold in `tests/programs/manual`, in place of a comment such
//!   as `// example: docs/smart.md#footprints`. A ` 2` after it means the section's second block. The
//!   scaffold checks the result, and its `RUN:` lines say how to build and run it.
//! - **A whole program** runs on two ranks. If a `text` block comes next in its section, that is what
//!   it must print, in any order of lines. `<!-- ranks: 3 -->` and `<!-- flags: -lm -->` may precede it.
//! - **A file**, which is any block after `<!-- file: heat.c -->`, is written to the page's folder.
//!   There, each `console` block after `<!-- run -->` is run, and must print what it shows.
//!
//! In what is printed, `...` stands for any text. `node1` and `node2` are two hosts for `mpiexec`.

mod examples;
mod page;
mod references;
