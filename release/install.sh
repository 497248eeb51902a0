#!/bin/sh
# Downloads fable, checks it, and installs it into ~/.local/bin.
# Arguments go to the archive's own installer, as in: sh install.sh --agent --statusline
set -eu

fail() {
    printf 'install: %s\n' "$1" >&2
    exit 1
}

# All in a function, so that half a download of this script does nothing.
main() {
    address='@ADDRESS@'
    case $address in @*) fail "this is the template; use the install.sh of a release, or ./install in a checkout" ;; esac
    case $(uname -s)-$(uname -m) in
    Darwin-arm64) target=aarch64-apple-darwin ;;
    Darwin-x86_64) target=x86_64-apple-darwin ;;
    Linux-x86_64) target=x86_64-unknown-linux-gnu ;;
    Linux-aarch64) target=aarch64-unknown-linux-gnu ;;
    MINGW* | MSYS*) fail "on Windows, run install.ps1 in PowerShell" ;;
    *) fail "there is no build for $(uname -sm); ./install in a checkout makes one" ;;
    esac
    archive=fable-$target.tar.gz
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    for name in SHA256SUMS "$archive"; do
        if command -v curl >/dev/null; then
            curl -fsSL -o "$work/$name" "$address/$name"
        else
            wget -q -O "$work/$name" "$address/$name"
        fi || fail "cannot download $address/$name; nothing was changed"
    done
    found=$(sha256sum <"$work/$archive" 2>/dev/null || shasum -a 256 <"$work/$archive")
    grep -qx "${found%% *}  $archive" "$work/SHA256SUMS" ||
        fail "$archive does not match its checksum; nothing was changed"
    tar -xzf "$work/$archive" -C "$work"
    "$work/fable-$target/install" "$@" </dev/null
}

main "$@"
