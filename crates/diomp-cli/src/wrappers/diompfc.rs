//! `diompfc`, as cargo builds and installs it.

mod forward;

fn main() -> std::process::ExitCode {
    forward::to("fc")
}
