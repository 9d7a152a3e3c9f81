#!/bin/sh
# Fails unless includes are written from the root and point one way: agent -> sync -> render.
set -eu
status=0

# allow FOLDER LAYERS: files under FOLDER may include only from LAYERS, written as a|b.
allow() {
    [ -d "$1" ] || return 0
    if grep -rnE --include='*.[ch]' '^\s*#\s*include\s*"' "$1" |
        grep -vE "include\s*\"($2)/[^.]*\.[a-z]+\""; then
        echo "$1/ may include only from $2, by a path from the project's root" >&2
        status=1
    fi
}

allow render render
allow sync 'render|sync'
allow agent 'render|sync|agent'
allow tests 'render|sync|agent|tests'
exit $status
