#!/usr/bin/env bash
# Installs the last commit as a user would, with `cargo install --git`, removes the sources and the
# build, and then builds and runs the seismic solver, and a project with autoconf and libtool.
# `./dev check-install` runs it.
set -euo pipefail
checkout=$(dirname "$(readlink -f "$0")")/..
cargo_home=${CARGO_HOME:-$HOME/.cargo}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$checkout" source
cp -R source/apps source/crates/diomp-cli/tests/command/programs/project .
# A home of its own for cargo's copy of the repository, with the user's registry and settings.
mkdir cargo
for name in config.toml config registry; do
  [[ ! -e $cargo_home/$name ]] || ln -s "$cargo_home/$name" cargo
done
CARGO_HOME=$work/cargo CARGO_TARGET_DIR=$work/build \
  cargo install --root installed --git "file://$work/source" diomp-cli
rm -rf source cargo build

export PATH=$work/installed/bin:$PATH DIOMP_CACHE_DIR=$work/cache
diomp cc -O2 apps/seismic/*.c -lm -o seismic
[[ $(ldd seismic) == *"$work/cache/"* ]]
diomp run -n 2 ./seismic --verify

cd project
autoreconf --install 2>/dev/null
./configure --quiet CC=diompcc CXX=diompcxx FC=diompfc
make --silent --jobs
[[ $(diomp run -n 2 ./parts) == $'18\n18' ]]
echo "cargo install alone gives a working diomp"
