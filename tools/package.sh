#!/usr/bin/env bash
# Packs a built diomp command as a Debian package and as a tarball that works wherever it is unpacked.
# It needs no root, and `./dev package` runs it.
set -euo pipefail
umask 022

(($# == 2)) || { echo "usage: $0 DIOMP OUTPUT_DIRECTORY" >&2 && exit 2; }
diomp=$(realpath "$1")
mkdir -p "$2"
output=$(realpath "$2")
cd "$(dirname "$(readlink -f "$0")")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

version=$("$diomp" --version | cut -d ' ' -f 2)
tree=$work/root/usr
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
address=${DEBEMAIL:-$(git log -1 --format=%ae 2>/dev/null || echo "$(id -un)@$(uname -n)")}
maintainer="${DEBFULLNAME:-The diomp contributors} <$address>"

# Each crate that is linked in, with the licences in its source. Those are shown once each.
write_notices() {
  local triple manifests name release licence folder file digest
  local -A shown_under=()
  triple=$(rustc --version --verbose | sed -n 's/^host: //p')
  manifests=$(cargo metadata --quiet --locked --format-version 1 --filter-platform "$triple" |
    grep -o '"manifest_path":"[^"]*"' | cut -d '"' -f 4)
  cargo tree --quiet --locked --package diomp-cli --package diomp-abi --edges normal,no-proc-macro \
    --prefix none --format '{p} {l}' | sed '/^diomp\|^$/d; s/ (\*)$//' | sort -u >"$work/crates"
  while read -r name release licence; do
    printf '\n======== %s %s: %s\n' "$name" "${release#v}" "$licence"
    folder=$(grep -F -m 1 -e "/$name-${release#v}/Cargo.toml" -e "/$name/Cargo.toml" <<<"$manifests")
    for file in "${folder%/*}"/{LICEN[CS]E,COPYING,NOTICE}*; do
      [[ -f $file ]] || continue
      digest=$(cksum <"$file")
      if [[ -v shown_under[$digest] ]]; then
        echo "${file##*/} is the same as that of ${shown_under[$digest]}."
      else
        shown_under[$digest]=$name
        sed '/^ *Apache License *$/,/^ *limitations under the License\./d' "$file"
      fi
    done
  done <"$work/crates"
}

write_copyright() {
  cat <<END
diomp is licensed under the MIT licence or the Apache License 2.0, at your option.
Debian has the latter in /usr/share/common-licenses/Apache-2.0, and the tarball in LICENSE-APACHE.

$(<LICENSE-MIT)

This software is based in part on the work of the Independent JPEG Group: it links MozJPEG, whose
notice is under mozjpeg-sys below. It also holds Rust's standard library (MIT OR Apache-2.0,
Copyright (c) The Rust Project Contributors), and these crates:
END
  write_notices
}

fill_tree() {
  local docs=$tree/share/doc/diomp
  "$diomp" install --prefix /usr --destdir "$work/root" >/dev/null
  # Not the library, which the command compares with the one that it carries.
  strip --remove-section=.comment "$tree/bin/diomp"
  mkdir -p "$docs"
  cp -R --no-preserve=mode README.md docs examples "$docs"
  write_copyright >"$docs/copyright"
}

pack_tarball() {
  local name=diomp-$version-$HOSTTYPE-linux
  cp -a "$tree" "$work/$name"
  install -m 644 LICENSE-APACHE LICENSE-MIT "$work/$name/share/doc/diomp"
  tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    --directory "$work" --file "$work/$name.tar.gz" "$name"
}

# All of LLVM 22, or all of 19. Debian has only "or" within "and", so this names every pair.
llvm_dependencies() {
  local new old
  for new in clang-22 clang-tools-22 llvm-22 libomp-22-dev liboffload-22-dev; do
    for old in clang-tools-19 libomp-19-dev; do
      printf ', %s | %s' "$new" "$old"
    done
  done
}

library_dependencies() (
  mkdir -p "$work/source/debian"
  cd "$work/source"
  touch debian/control
  dpkg-shlibdeps -O "$tree/bin/diomp" "$tree/lib/diomp/lib/libdiomp.so" 2>"$work/shlibdeps" |
    sed -n 's/^shlibs:Depends=//p' || { cat "$work/shlibdeps" >&2 && exit 1; }
)

follow_debian_policy() {
  local link
  # dpkg keeps the list of files. The other two would show to every compiler and linker.
  rm "$tree"/{lib/diomp/manifest,lib/libdiomp.so}
  find "$tree/include" -maxdepth 1 -type l ! -name 'diomp*' -delete
  mv "$tree"/{lib,share}/pkgconfig
  mv "$tree"/share/zsh/{site-functions,vendor-completions}
  for link in "$tree"/share/man/man1/*; do
    [[ ! -L $link ]] || { ln -s "$(readlink "$link").gz" "$link.gz" && rm "$link"; }
  done
  printf 'diomp (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$version" \
    "$version" "$maintainer" "$(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")" \
    >"$tree/share/doc/diomp/changelog"
  gzip -9n "$tree"/share/man/man1/*.1 "$tree/share/doc/diomp/changelog"
  install -D -m 644 /dev/stdin "$tree/share/lintian/overrides/diomp" <<'END'
# The command refuses a library that is not the one it carries, and backtraces need the names.
diomp: unstripped-binary-or-object [usr/lib/diomp/lib/libdiomp.so]
# MozJPEG is linked statically, so that programs may use any libjpeg of their own.
diomp: embedded-library libjpeg *
END
}

pack_deb() {
  local control=$work/root/DEBIAN architecture libraries
  architecture=$(dpkg --print-architecture)
  libraries=$(library_dependencies)
  follow_debian_policy
  mkdir "$control"
  cat >"$control/control" <<END
Package: diomp
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du --summarize --apparent-size --block-size=1K "$tree" | cut -f 1)
Depends: $libraries$(llvm_dependencies)
Recommends: flang-22
Suggests: cmake, gdb, libfabric1, libpmix2, lld-19, pkgconf, rocm-device-libs, valgrind
Section: devel
Priority: optional
Description: OpenMP offloading across the ranks of a cluster, without MPI
 Whatever a program maps with "target data", other ranks can put to and get
 from. This package has the runtime library, its headers, the launcher, and
 the compiler wrappers diompcc, diompcxx and diompfc for stock LLVM.
END
  (cd "$work/root" && find usr -type f -print0 | sort -z | xargs -0 md5sum) >"$control/md5sums"
  dpkg-deb --root-owner-group --build "$work/root" "$work/diomp_${version}_$architecture.deb" >/dev/null
}

fill_tree
pack_tarball
pack_deb
for file in "$work"/*.{deb,tar.gz}; do
  mv "$file" "$output"
  echo "$output/${file##*/}"
done
