# shellcheck shell=bash
# Installs the Benchgate whose source holds this file.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# A setting of [workspace.package].
package_setting() {
    sed -n "s/^$1 = \"\(.*\)\"$/\1/p" "$source_dir/Cargo.toml"
}

# Names the source in a cache. A ref would not do, since a branch moves.
source_digest() (
    cd "$source_dir" || exit
    find Cargo.toml Cargo.lock harness reports -type f | LC_ALL=C sort |
        git hash-object --no-filters --stdin-paths | git hash-object --stdin
)

host_target() {
    local processor
    processor=$(uname -m)
    case $(uname -s) in
        Darwin) echo "${processor/arm64/aarch64}-apple-darwin" ;;
        *) echo "$processor-unknown-linux-gnu" ;;
    esac
}

is_installed() {
    "$1/bin/benchgate" --version 2>/dev/null
}

# download_release ROOT REPOSITORY_URL REF
# Only for a release's own tag: whoever pins a commit gets what that commit builds.
download_release() {
    [[ $2 == http* && $3 == "v$(package_setting version)" ]] || return
    mkdir -p "$1/bin"
    curl --fail --silent --show-error --location --retry 2 --max-time 300 \
        "${2%.git}/releases/download/$3/benchgate-$(host_target).tar.gz" |
        tar -xzf - -C "$1/bin" benchgate cargo-benchgate && is_installed "$1"
}

# build_from_source ROOT [CARGO_FLAG...]
# Away from the project, so that its rust-toolchain file and Cargo settings do not apply.
build_from_source() (
    echo "Building Benchgate from its source"
    cd "$source_dir" || exit
    unset RUSTC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER RUSTFLAGS CARGO_ENCODED_RUSTFLAGS
    unset CARGO_TARGET_DIR "${!CARGO_BUILD_@}" "${!CARGO_PROFILE_@}"
    command -v rustup >/dev/null || fail "building Benchgate needs rustup; install it in an earlier step"
    toolchain=$(package_setting rust-version).0
    rustup run "$toolchain" cargo --version 2>/dev/null ||
        rustup toolchain install "$toolchain" --profile minimal --no-self-update
    target_dir=$(mktemp -d)
    trap 'rm -rf "$target_dir"' EXIT
    rustup run "$toolchain" cargo install --locked --force --path harness \
        --target-dir "$target_dir" --root "$@"
)

# install_benchgate ROOT REPOSITORY_URL REF [CARGO_FLAG...]
install_benchgate() {
    is_installed "$1" || download_release "$1" "$2" "$3" || build_from_source "$1" "${@:4}"
}
