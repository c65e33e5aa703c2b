#!/bin/sh
# usage: enter.sh /proc/PID COMMAND...
# Runs the command on the host that the process keeps alive, in the present directory.
keeper=$1
shift
set -- --net="$keeper/ns/net" --uts="$keeper/ns/uts" --ipc="$keeper/ns/ipc" \
  --mount="$keeper/ns/mnt" env --chdir="$PWD" "$@"
if [ "$(readlink "$keeper/ns/user")" != "$(readlink /proc/self/ns/user)" ]; then
  set -- --user="$keeper/ns/user" --preserve-credentials "$@"
fi
exec nsenter "$@"
