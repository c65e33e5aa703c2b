//! `diomp doctor`: what was found on this machine, and how to fix what is missing.

mod collectives;
mod cufile;
mod gpus;
mod machine;
mod network;
mod probe;
mod toolchains;

use crate::llvm::{self, Llvm};
use crate::runtime::{self, Runtime};
use diomp_base::{LLVM_VERSIONS, Result, Settings, settings};
use std::fmt::Display;
use std::io::Write;

/// Fails if, as things are set, a program could not be built and run.
pub fn main() -> Result<u8> {
    heading(concat!("diomp ", env!("CARGO_PKG_VERSION")));
    match Runtime::unpack() {
        Ok(runtime) => row("runtime", runtime.library().display()),
        Err(error) => row("runtime", error),
    }
    if option_env!("DIOMP_BUILT_WITHOUT_NASM").is_some() {
        row("JPEG", "slow, with no SIMD. Install nasm, and build diomp again from clean");
    }
    let devices = check_compilers();
    toolchains::report();

    heading("\nDevices");
    match devices {
        Some(count) => row("CPU", format_args!("{count}, each with memory apart from the host's")),
        None => row("CPU", "unknown until a program can be built and run"),
    }
    let gpus = gpus::find_and_list();

    heading("\nMachine");
    row("cores", machine::cores());
    row("memory", machine::memory());
    row("huge pages", machine::huge_pages());

    heading("\nTransfers");
    row("within a rank", "direct copy, between the host and any device");
    let settings = Settings::from_env().unwrap_or_default();
    let on_one_machine = match settings.always_fabric {
        true => "through the network, as DIOMP_TRANSPORT asks",
        false => "one copy through shared memory, host or device, with no staging",
    };
    row("between ranks", on_one_machine);
    row("between machines", network::route(&settings));
    gpus.iter().for_each(|gpus| gpus::report_routes(&gpus.cards, &settings));

    let are_settings_valid = check_settings();
    let is_ready = devices.is_some() && are_settings_valid;
    heading(if is_ready { "\nReady." } else { "\nNot ready: see above for what to fix." });
    Ok(u8::from(!is_ready))
}

/// Tries every LLVM. Returns the number of devices, if the one that `diomp cc` uses works.
fn check_compilers() -> Option<usize> {
    heading("\nCompilers");
    let chosen = Llvm::choose();
    let devices = match &chosen {
        Ok(llvm) => try_llvm(llvm, " (used by diomp cc)"),
        Err(error) => {
            row("diomp cc", error);
            None
        }
    };
    let is_chosen = |llvm: &Llvm| chosen.as_ref().is_ok_and(|chosen| chosen.prefix == llvm.prefix);
    for version in LLVM_VERSIONS {
        match Llvm::of_version(version) {
            Ok(llvm) if is_chosen(&llvm) => {}
            Ok(llvm) => _ = try_llvm(&llvm, ""),
            Err(error) => row(&format!("LLVM {version}"), error),
        }
    }
    match Llvm::choose_with_flang(|_| Ok(())).and_then(|llvm| llvm.flang()) {
        Ok(flang) => row("diomp fc", flang.display()),
        Err(error) => row("diomp fc", error),
    }
    devices
}

fn try_llvm(llvm: &Llvm, role: &str) -> Option<usize> {
    let devices = probe::count_devices(llvm);
    let verdict = match &devices {
        Ok(_) => "built a test program, and it ran on 2 ranks".to_owned(),
        Err(error) => error.to_string(),
    };
    let place = llvm.prefix.display();
    row(&format!("LLVM {}", llvm.version), format_args!("{place}{role}: {verdict}"));
    devices.ok()
}

fn check_settings() -> bool {
    heading("\nSettings");
    for name in [llvm::CHOICE, runtime::CACHE_DIR].into_iter().chain(settings::ALL.iter().copied())
    {
        match crate::variable(name) {
            Some(value) => row(name, format_args!("{value:?}")),
            None => row(name, "not set"),
        }
    }
    Settings::from_env().map_err(|error| row("invalid", error)).is_ok()
}

fn row(label: &str, value: impl Display) {
    heading(&format!("  {label:<21} {value}"));
}

/// A reader that stops early (`| head`) is no reason to panic.
fn heading(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
