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

    /// Checks a few cases at a time, for those that mostly wait.
    pub fn check_side_by_side(cases: &[String], case: impl Fn(&str) + Sync) {
        const AT_ONCE: usize = 3;
        std::thread::scope(|scope| {
            for first in 0..AT_ONCE {
                let case = &case;
                scope.spawn(move || {
                    let mut failures = Self::default();
                    for name in cases.iter().skip(first).step_by(AT_ONCE) {
                        failures.check(name, || case(name));
                    }
                });
            }
        });
    }
}

impl Drop for Failures {
    fn drop(&mut self) {
        if !self.0.is_empty() && !std::thread::panicking() {
            panic!("these cases failed:\n  {}", self.0.join("\n  "));
        }
    }
}
