use std::panic::{AssertUnwindSafe, catch_unwind};

/// Lets a test go on after one of its cases fails, and fails it at the end.
#[derive(Default)]
pub struct Failures(Vec<String>);

impl Failures {
    pub fn check(&mut self, name: impl Into<String>, case: impl FnOnce()) {
        if catch_unwind(AssertUnwindSafe(case)).is_err() {
            self.0.push(name.into());
        }
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        if !self.0.is_empty() && !std::thread::panicking() {
            panic!("these cases failed:\n  {}", self.0.join("\n  "));
        }
    }
}
