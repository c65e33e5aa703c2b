//! Builds the runtime library and lists it, with the headers, for `src/runtime/` to embed.
//!
//! `cargo install` installs only binaries, and stable cargo cannot depend on another package's
//! shared library, so this runs a second cargo.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SUPPRESSIONS: &str = "src/run/valgrind.supp";
const LTO: &str = "CARGO_PROFILE_RELEASE_LTO";

fn main() -> Result<()> {
    let this_crate = path_variable("CARGO_MANIFEST_DIR")?;
    let workspace = this_crate.ancestors().nth(2).ok_or("the crate is not in its workspace")?;
    let out = path_variable("OUT_DIR")?;

    let mut inputs = entries(&workspace.join("crates"))?;
    inputs.retain(|path| {
        *path != this_crate && !path.ends_with("diomp-translate") && !path.ends_with("diomp-loops")
    });
    inputs.retain(|path| !path.ends_with("crates/diomp"));
    inputs.extend(["Cargo.toml", "Cargo.lock", "include"].map(|name| workspace.join(name)));
    inputs.push(this_crate.join(SUPPRESSIONS));
    for input in inputs {
        println!("cargo::rerun-if-changed={}", input.display());
    }

    println!("cargo::rerun-if-env-changed={LTO}");

    let mut files = vec![("lib/libdiomp.so".to_owned(), build_runtime(workspace, &out)?)];
    files.push(("valgrind.supp".to_owned(), this_crate.join(SUPPRESSIONS)));
    for header in
        [entries(&workspace.join("include"))?, entries(&workspace.join("include/diomp"))?].concat()
    {
        if header.extension().is_some_and(|extension| extension == "h" || extension == "f90") {
            files.push((header.strip_prefix(workspace)?.display().to_string(), header));
        }
    }

    // libjpeg's build then goes on without SIMD, and cargo shows no warning of an installed package.
    if Command::new("nasm").arg("-v").output().is_err() {
        println!("cargo::rustc-env=DIOMP_BUILT_WITHOUT_NASM=1");
    }

    let mut digest = DefaultHasher::new();
    let mut table = String::new();
    for (index, (name, path)) in files.iter().enumerate() {
        // Embed the very bytes that were hashed, whatever another build does to the original.
        let bytes = fs::read(path)?;
        (name, &bytes).hash(&mut digest);
        fs::write(out.join(format!("file{index}")), bytes)?;
        writeln!(table, "({name:?}, include_bytes!(\"file{index}\")),")?;
    }
    fs::write(out.join("files.rs"), format!("&[{table}]"))?;
    println!("cargo::rustc-env=DIOMP_RUNTIME_DIGEST={:016x}", digest.finish());
    Ok(())
}

fn build_runtime(workspace: &Path, out: &Path) -> Result<PathBuf> {
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out. One build beside the profiles serves them all.
    let in_usual_place = out.ancestors().nth(2).is_some_and(|path| path.ends_with("build"));
    let target_dir = out.ancestors().nth(4).filter(|_| in_usual_place).unwrap_or(out);
    let target_dir = target_dir.join("runtime");
    let triple = env::var("TARGET")?;

    let mut cargo = Command::new(path_variable("CARGO")?);
    cargo.current_dir(workspace);
    cargo.args(["build", "--release", "--package", "diomp-abi", "--target", &triple]);
    // The sources may be read-only, or cargo's own copy of a repository.
    cargo.arg("--locked");
    cargo.arg("--target-dir").arg(&target_dir);
    // A build directory shared with the outer cargo would wait for its lock for ever.
    cargo.env("CARGO_BUILD_BUILD_DIR", &target_dir);
    // Not in the profile, where it would apply to the command too and double its build time.
    if env::var_os(LTO).is_none() {
        cargo.env(LTO, "thin");
    }
    for outer_only in [
        "RUSTC_WRAPPER",
        "RUSTC_WORKSPACE_WRAPPER",
        "CLIPPY_ARGS",
        "RUSTFLAGS",
        "CARGO_ENCODED_RUSTFLAGS",
    ] {
        cargo.env_remove(outer_only);
    }
    // What cargo tells this script differs by profile, and the scripts of dependencies watch it.
    for (name, _) in env::vars_os() {
        let starts = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_CFG_", "CARGO_FEATURE_"];
        let names = ["OUT_DIR", "DEBUG", "OPT_LEVEL", "PROFILE", "TARGET", "HOST", "NUM_JOBS"];
        let text = name.to_string_lossy();
        if names.contains(&&*text) || starts.iter().any(|start| text.starts_with(start)) {
            cargo.env_remove(name);
        }
    }
    if !cargo.stdout(std::io::stderr()).status()?.success() {
        return Err("the runtime library (package diomp-abi) did not build".into());
    }
    Ok(target_dir.join(triple).join("release/libdiomp_abi.so"))
}

fn path_variable(name: &str) -> Result<PathBuf> {
    Ok(env::var_os(name).ok_or_else(|| format!("cargo did not set {name}"))?.into())
}

fn entries(directory: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
