#!/bin/sh
# usage: rsh.sh HOST WORDS...
# Stands in for rsh between the hosts in HOSTS_FOLDER. Unlike rsh, it passes the environment on.
host=$1
shift
exec "$(dirname "$0")/enter.sh" "$HOSTS_FOLDER/$host" sh -c "$*"
