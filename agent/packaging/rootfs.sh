#!/bin/bash
# rootfs.sh PROGRAM ROOT: fills ROOT with all that the agent's image holds, taken from this Debian
# machine after `tests/deps.sh package`. The Dockerfile and the lab's image both run it.
set -euo pipefail
# shellcheck source=tests/lab/tools.sh
. "$(dirname "$0")/../../tests/lab/tools.sh"
program=$1
root=$2
umask 022

add_libraries() {
    local library
    for library in "${libraries[@]}"; do
        install -D "$library" "$root$library"
    done
}

# Each library's licence, and its package's record in the place where image scanners look for it.
add_provenance() {
    local package
    mkdir -p "$root/var/lib/dpkg/status.d"
    install -D -m 644 /etc/os-release "$root/etc/os-release"
    install -D -m 644 "$(dirname "$0")/../../LICENSE" "$root/usr/share/doc/flinksync/copyright"
    cp -rL /usr/share/common-licenses "$root/usr/share/"
    # dpkg knows a library under /lib or under /usr/lib, though both are the same folder.
    dpkg-query --search "${libraries[@]/#/*}" | grep -v '^diversion' | cut -d: -f1 | sort -u |
        while read -r package; do
            dpkg-query --status "$package" >"$root/var/lib/dpkg/status.d/$package"
            install -D -m 644 {,"$root"}"/usr/share/doc/$package/copyright"
        done
}

# They are linked statically.
add_builders() {
    install "$BUILDERS"/bin/{kustomize,helm,sops} "$root/usr/bin/"
    cp -r --no-preserve=mode "$BUILDERS"/licenses/* "$root/usr/share/doc/"
}

add_settings() {
    install -D -m 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
    echo 'flinksync:x:65532:65532::/tmp:/sbin/nologin' >"$root/etc/passwd"
    echo 'flinksync:x:65532:' >"$root/etc/group"
    echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
    mkdir -m 1777 "$root/tmp"
}

mapfile -t libraries < <(ldd "$program" | grep -oP '\s\K/\S+')
install -D --strip "$program" "$root/usr/bin/flinksync"
add_libraries
add_provenance
add_builders
add_settings
