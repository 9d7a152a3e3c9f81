#!/bin/bash
# deb.sh ROOT VERSION FOLDER: makes a Debian package in FOLDER of what `make install` put in ROOT.
set -euo pipefail
root=$(readlink -f "$1")
version=$2
folder=$3
umask 022

# dpkg-shlibdeps works only in a folder that looks like a source package.
library_packages() (
    cd "$root/.."
    mkdir -p debian
    touch debian/control
    dpkg-shlibdeps -O "$root/usr/bin/flinksync" | sed 's/^shlibs:Depends=//'
)

strip "$root/usr/bin/flinksync"
gzip -9n "$root/usr/share/man/man1/flinksync.1"
install -D -m 644 "$(dirname "$0")/../../LICENSE" "$root/usr/share/doc/flinksync/copyright"
depends=$(library_packages)
size=$(du -sk "$root" | cut -f1)
mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: flinksync
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The flinksync project} <${DEBEMAIL:-flinksync@localhost}>
Installed-Size: $size
Depends: $depends
Recommends: ca-certificates
Section: admin
Priority: optional
Description: GitOps agent for Apache Flink on Kubernetes
 flinksync keeps Flink clusters equal to a Git repository. It creates, scales,
 upgrades and deletes them without losing their state.
END
dpkg-deb --root-owner-group --build "$root" "$folder"
