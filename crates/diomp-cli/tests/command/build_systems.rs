//! The wrappers under Make, CMake and MPI's, and clang itself with diomp's flags.
//! `./dev check-install` tries autoconf and libtool, whose probes take half a minute.

use crate::compile::RANKS;
use crate::install::with_prefix;
use crate::support::{Run, Scratch};
use std::path::Path;

const PROJECT: &str = r#"cp "$SOURCE"/crates/diomp-cli/tests/command/programs/project/* ."#;
/// Checking all that libLLVM refers to is most of a small link.
const QUICK_LINKS: &str = "-Wl,--allow-shlib-undefined";
const POISONED: &str = "poisoned identifier";

/// With cargo's wrappers on the `PATH`.
fn with_wrappers(scratch: &Scratch, script: &str) -> String {
    let folder = Path::new(env!("CARGO_BIN_EXE_diompcc")).parent().unwrap().display();
    scratch.script(&format!("PATH='{folder}':$PATH\n{PROJECT}\n{script}")).run().quietly()
}

/// Debian lets only one LLVM have `omp.h` where its own clang looks.
fn clang_with_openmp() -> String {
    let has_header = |version: &u32| {
        Path::new(&format!("/usr/lib/llvm-{version}/lib/clang/{version}/include/omp.h")).exists()
    };
    format!("clang-{}", diomp_base::LLVM_VERSIONS.into_iter().find(has_header).unwrap())
}

#[test]
fn make_builds_libraries_in_parallel_on_a_cold_cache() {
    let script = r#"
        make --silent -j -f by-hand.mk CC=diompcc CXX=diompcxx
        diomp run -n 2 ./parts
        cat sum.d"#;
    assert_eq!(with_wrappers(&Scratch::new(), script), "6\n6\nsum.o: sum.c\n");
}

#[test]
fn configure_is_shown_only_the_compilers_own_libraries() {
    let script = "diompcxx -c doubled.cpp -o conftest.o && diompcxx -shared -v conftest.o 2>&1";
    let shown = with_wrappers(&Scratch::new(), script);
    let links: Vec<_> = shown.lines().filter(|line| line.contains(" -L")).collect();
    assert!(links.len() == 1 && links[0].contains("-lstdc++"), "{shown}");
    let is_stray =
        |word: &str| word.starts_with("-R") || word.starts_with("/tmp") && word.ends_with(".o");
    assert!(!links[0].split(' ').any(is_stray), "{shown}");
}

#[test]
fn mpi_wrappers_can_call_ours() {
    let script = format!(
        r#"export MPICH_CC=diompcc OMPI_CC=diompcc
        mpicc.mpich "$SOURCE/examples/with_mpi.c" {QUICK_LINKS} && diomp run -n 2 ./a.out
        mpicc.openmpi -c "$SOURCE/examples/with_mpi.c"
        # CMake would take an answer to this for MPI's flags.
        ! mpicc.mpich -showme:compile >/dev/null 2>&1"#
    );
    assert_eq!(with_wrappers(&Scratch::new(), &script), "the total variation is 200\n");
}

#[test]
fn cmake_builds_three_languages_with_the_wrappers() {
    let script = format!(
        r#"{PROJECT}
        PATH="$PWD/a prefix/bin:$PATH"
        CC=diompcc CXX=diompcxx FC=diompfc LDFLAGS={QUICK_LINKS} cmake -B build >/dev/null
        cmake --build build --parallel 2 >/dev/null
        ctest --test-dir build --output-on-failure"#
    );
    let shown = with_prefix("a prefix").script(&script).run().quietly();
    assert!(shown.contains("100% tests passed, 0 tests failed out of 1"), "{shown}");
}

#[test]
fn cmake_with_other_compilers_builds_correctly_or_not_at_all() {
    let scratch = with_prefix("a prefix");
    scratch.write("ranks.c", RANKS);
    scratch.write(
        "plain/CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.18)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(plain ${LANGUAGES})
        foreach(version 99 0.0.1...<0.1)
          find_package(diomp ${version} QUIET)
          if(diomp_FOUND)
            message(FATAL_ERROR "it is not ${version}")
          endif()
        endforeach()
        find_package(diomp REQUIRED)
        link_libraries(diomp::diomp)
        add_executable(ranks ../ranks.c)
        add_library(sum ../sum.c)
        add_library(doubled ../doubled.cpp)"#,
    );
    let run = |script: &str| {
        scratch.script(script).env("CMAKE_PREFIX_PATH", scratch.path("a prefix")).run()
    };
    let refused = run(&format!("{PROJECT}; CC=gcc cmake -S plain -B gcc -DLANGUAGES=C"));
    assert!(refused.code == Some(1) && refused.stderr.contains("bin/diompcc"), "{refused:?}");

    let built = run(&format!(
        r#"CC={} CXX=g++ LDFLAGS={QUICK_LINKS} cmake -S plain -B clang '-DLANGUAGES=C;CXX' >/dev/null
        cmake --build clang --target ranks >/dev/null
        "$DIOMP" run -n 2 clang/ranks"#,
        clang_with_openmp()
    ));
    assert_eq!(built.sorted_lines(), ["0 of 2", "1 of 2"]);
    for (target, why) in [("sum", POISONED), ("doubled", "diomp-needs-diompcxx")] {
        let failed = run(&format!("cmake --build clang --target {target}"));
        assert!(failed.code != Some(0) && failed.stderr.contains(why), "{failed:?}");
    }
}

#[test]
fn pkg_config_serves_clang_after_the_prefix_has_moved() {
    let scratch = with_prefix("first");
    scratch.write("ranks.c", RANKS);
    let script = format!(
        r#"{PROJECT}
        mv first 'a prefix' && export PKG_CONFIG_PATH="$PWD/a prefix/lib/pkgconfig"
        eval "{0} -Wl,--as-needed {QUICK_LINKS} ranks.c $(pkg-config --cflags --libs diomp)"
        "$DIOMP" run -n 2 ./a.out | sort
        eval "'a prefix/bin/diompcc' -fsyntax-only sum.c $(pkg-config --cflags diomp)"
        eval "{0} -w -fsyntax-only sum.c $(pkg-config --cflags diomp)""#,
        clang_with_openmp()
    );
    let result = scratch.script(&script).run();
    assert_eq!((result.code, &*result.stdout), (Some(1), "0 of 2\n1 of 2\n"), "{result:?}");
    assert!(result.stderr.contains(POISONED), "{result:?}");
}

#[test]
fn show_prints_what_a_shell_can_run() {
    let scratch = Scratch::new();
    scratch.write("it's here.c", RANKS);
    let script = format!(
        r#"line=$(diompcc --show "it's here.c" {QUICK_LINKS} -o 'a $b') && [ ! -e 'a $b' ]
        eval "$line" && './a $b'
        clang=$(diompcc -show | cut -d ' ' -f 1)
        ($clang $(diompcc --showme:compile) -fsyntax-only sum.c || true) 2>&1 | grep -o -m 1 '{POISONED}'
        for words in '--show -c a.c' --showme:compile --show --showme:link; do
          diompcxx $words | grep -c libdiomp.so || true
        done"#
    );
    assert_eq!(with_wrappers(&scratch, &script), format!("0 of 1\n{POISONED}\n0\n0\n1\n1\n"));
    scratch.diomp("cc --show -fopenacc").run().fails(1, &["OpenACC", "diompcc"]);
}
