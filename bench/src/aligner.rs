//! `bench/programs/align.c`, which times the code of `apps/align`.

use crate::child::Child;
use crate::lab::{Lab, source};
use anyhow::Result;
use std::fmt::Display;
use std::path::PathBuf;

const PARTS: [&str; 5] = ["fill", "matrices", "plan", "scoring", "trace"];

pub struct Aligner(PathBuf);

impl Aligner {
    pub fn new(lab: &Lab) -> Result<Self> {
        Self::compile(lab, "align", None)
    }

    pub fn with_unified_memory(lab: &Lab) -> Result<Self> {
        Self::compile(lab, "align-unified", Some("-fopenmp-force-usm"))
    }

    fn compile(lab: &Lab, output: &str, flag: Option<&str>) -> Result<Self> {
        let parts = PARTS.map(|part| source(&format!("../../apps/align/{part}.c")));
        let further = parts.into_iter().chain(flag.map(PathBuf::from));
        Ok(Self(lab.compile_as(output, "align", further)?))
    }

    /// One fill with linear gaps, where the device computes `share` of the cells.
    pub fn sharing(&self, mode: &str, share: f64, length: u64) -> Child {
        self.child(mode, share, "linear", length, 1)
    }

    /// In the automatic mode. `gaps` is `linear` or `affine`.
    pub fn variant(&self, name: &str, gaps: &str, length: u64, fills: u64) -> Child {
        self.child("auto", name, gaps, length, fills)
    }

    fn child(&self, mode: &str, place: impl Display, gaps: &str, length: u64, fills: u64) -> Child {
        let child = Child::slow(&self.0, length.div_ceil(20_000).pow(2));
        child.args([mode, &place.to_string(), gaps]).numbers(&[length, fills])
    }
}
