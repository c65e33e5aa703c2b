//! `diomp install`, and the packages that are made with it.

use crate::compile::RANKS;
use crate::support::{Run, Scratch};
use std::fs;
use std::os::unix::fs::MetadataExt;

/// `seismic PREFIX` builds a copy of the app with what is there, and shows where its runtime is.
/// After the first time it compiles only `main.c`.
const SEISMIC: &str = r#"
seismic() {
  [ -e apps ] || { mkdir apps && cp -R "$SOURCE"/apps/{seismic,common} apps; }
  [ -e main.o ] && sources=(apps/seismic/main.c) || sources=(apps/seismic/*.c)
  "$1/bin/diompcc" -c "${sources[@]}"
  "$1/bin/diompcc" ./*.o -lm -Wl,--allow-shlib-undefined -o seismic
  "$1/bin/diomp" run -n 2 ./seismic --grid 20 --absorb 4 --steps 30 --wavefield two >/dev/null
  ./seismic --grid 20 --absorb 4 --steps 30 --wavefield one >/dev/null
  cmp one two
  if cmp --quiet -n 32000 one /dev/zero; then echo "there is no wave"; fi
  ldd seismic | grep -o "$PWD/.*/libdiomp.so" | sed "s|$PWD/||"
}
"#;

pub fn with_prefix(prefix: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.diomp("install --prefix").arg(prefix).run().quietly();
    scratch
}

#[test]
fn a_staged_prefix_is_complete_and_readable_by_all() {
    let script = r#"
        (umask 077 && DESTDIR=stage "$DIOMP" install --prefix /../opt/it >/dev/null)
        find stage ! -type l ! -perm -044 -o ! -type l -perm /022 -o -xtype l -o -name '.*'
        cd stage/opt/it
        diff -r "$SOURCE/include" include
        cmp lib/libdiomp.so lib/diomp/lib/libdiomp.so
        grep -rlF -e "$TEST_SCRATCH" -e /opt/it lib/{pkgconfig,cmake} share || true
        grep -q 'device.-memory' share/man/man1/diomp-run.1
        grep -q showme:link share/man/man1/diompcxx.1
        grep -q -e --uninstall share/zsh/site-functions/_diomp
        grep -q 'l device-memory' share/fish/vendor_completions.d/diomp.fish
        source share/bash-completion/completions/diomp
        COMP_WORDS=(diomp run --hold) COMP_CWORD=2
        _diomp diomp --hold run
        echo "${COMPREPLY[@]}""#;
    assert_eq!(Scratch::new().script(script).run().quietly(), "--hold-transfers\n");
}

#[test]
fn the_tarball_and_the_debian_package_build_the_seismic_app() {
    let scratch = Scratch::new();
    let pack = r#"DPKG_DEB_COMPRESSOR_TYPE=none "$SOURCE/tools/package.sh" "$DIOMP" ."#;
    // It asks cargo for the licences.
    let packed =
        scratch.script(pack).envs(std::env::vars_os()).env("DIOMP", crate::support::DIOMP).run();
    assert_eq!(packed.quietly().lines().count(), 2);
    let script = r#"
        tar -xf diomp-*.tar.gz && mv diomp-*-linux 'a place' && chmod -R a-w 'a place'
        trap "chmod -R u+w 'a place'" EXIT
        seismic 'a place'
        dpkg-deb --extract diomp_*.deb root
        seismic root/usr
        find root -xtype l
        [ ! -e "$HOME" ]
        grep -q 'D. R. Commander' root/usr/share/doc/diomp/copyright
        dpkg-deb --field diomp_*.deb Depends Recommends"#;
    let shown = scratch.script(&format!("{SEISMIC}{script}")).run().quietly();
    let runtimes = "a place/lib/diomp/lib/libdiomp.so\nroot/usr/lib/diomp/lib/libdiomp.so\nDepends";
    assert!(shown.starts_with(runtimes), "{shown}");
    for package in ["libc6 (>=", "libgcc-s1", "clang-22 |", "liboffload-22-dev |", "flang-22"] {
        assert!(shown.contains(package), "{package} in {shown}");
    }
}

#[test]
fn a_prefix_is_mended_while_a_program_runs_from_it() {
    let scratch = with_prefix("it");
    scratch.write("ranks.c", RANKS);
    let link = || scratch.command(scratch.path("it/bin/diompcc")).arg("ranks.c").run();
    link().quietly();
    let waits = "touch started; until [ -e go ]; do sleep 0.01; done; ./a.out";
    let job = scratch.shell(&format!("it/bin/diomp run -n 2 sh -c '{waits}'")).start();
    scratch.await_files(&["started"]);

    let library = scratch.path("it/lib/diomp/lib/libdiomp.so");
    let mut bytes = fs::read(&library).unwrap();
    bytes[100_000] ^= 1;
    fs::write(&library, &bytes).unwrap();
    link().fails(1, &["libdiomp.so", "another build", "diomp install --prefix"]);
    fs::remove_file(scratch.path("it/lib/diomp/include/diomp.h")).unwrap();
    fs::remove_file(scratch.path("it/lib/diomp/manifest")).unwrap();
    scratch.shell("it/bin/diomp cc -c ranks.c").run().fails(1, &["cannot read", "diomp.h"]);

    let in_use = fs::File::open(&library).unwrap();
    scratch.shell("it/bin/diomp install --prefix it").run().quietly();
    assert_eq!(in_use.metadata().unwrap().nlink(), 0, "it was overwritten in place");
    scratch.write("go", "");
    assert_eq!(job.finish().sorted_lines(), ["0 of 2", "1 of 2"]);
    scratch.shell("it/bin/diompcc -fsyntax-only ranks.c").run().quietly();
    assert!(!scratch.path("home").exists());
}

#[test]
fn only_what_diomp_installed_is_replaced_or_removed() {
    let scratch = Scratch::new();
    scratch.write("it/include/openacc.h", "another compiler's");
    scratch.write("it/lib/diomp/manifest", "lib/diomp/old\n../outside\n");
    scratch.write("it/lib/diomp/old", "");
    scratch.write("outside", "");
    scratch.diomp("install --prefix it").run().fails(0, &["openacc.h", "stays"]);
    assert!(!scratch.path("it/lib/diomp/old").exists() && scratch.path("outside").exists());
    scratch.diomp("install --uninstall --prefix it").run().quietly();
    let left = scratch.shell("find it ! -type d -o -name '*diomp*'").run().quietly();
    assert_eq!(left, "it/include/openacc.h\n");
    assert_eq!(scratch.read("it/include/openacc.h"), "another compiler's");
    scratch.diomp("install --uninstall --prefix it").run().fails(1, &["manifest"]);
}

#[test]
fn an_installation_that_cannot_finish_changes_no_file() {
    let scratch = Scratch::new();
    scratch.diomp("install --prefix a:b").run().fails(1, &["a:b", "colon"]);
    scratch.diomp("install --prefix=~/x").run().fails(1, &["~/x", "$HOME"]);
    scratch.write("it/bin/diomp/in-the-way", "");
    scratch.diomp("install --prefix it").run().fails(1, &["it/bin/diomp", "directory"]);
    assert_eq!(scratch.shell("find . ! -type d").run().quietly(), "./it/bin/diomp/in-the-way\n");
}
