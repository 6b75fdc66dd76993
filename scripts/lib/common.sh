# Shared by the scripts: moves to the project's root, installs what is missing, builds.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit 1

# Debian 12 fixes the versions of all of these.
BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config tzdata libcurl4-openssl-dev libevent-dev
    libexpat1-dev libisal-dev libjansson-dev liblz4-dev libpq-dev librdkafka-dev libsnappy-dev
    libsqlite3-dev libssl-dev libxxhash-dev libyaml-dev libzstd-dev zlib1g-dev)
VENV=build/venv
# pip is told to compile nothing, so Python must keep what it compiles.
unset PYTHONDONTWRITEBYTECODE

step() {
    printf '\n== %s\n' "$*" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

run_as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        printf 'note: this is not Debian, so install what matches these packages: %s\n' "$*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    if ! run_as_root true; then
        fail "these packages are missing, and installing them takes root: ${missing[*]}"
    fi
    step "installing ${missing[*]}"
    run_as_root apt-get update -qq >&2
    run_as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Into build/peers/PACKAGE, for a package that would start a service if it were installed.
unpack_package() {
    local place=$PWD/build/peers/$1
    [[ ! -d $place ]] || return 0
    step "unpacking $1 into build/peers/$1"
    mkdir -p "$place.part"
    apt-cache show "$1" &>/dev/null || run_as_root apt-get update -qq >&2
    (cd "$place.part" && apt-get download -qq -o APT::Sandbox::User=root "$1")
    dpkg-deb --extract "$place.part/$1"_*.deb "$place.part"
    rm "$place.part/$1"_*.deb
    mv "$place.part" "$place"
}

install_python_packages() {
    install_packages python3 python3-venv ca-certificates
    cmp -s tests/requirements.txt "$VENV/requirements.txt" && return
    step "installing Python packages into $VENV"
    [[ -x $VENV/bin/pip ]] || python3 -m venv "$VENV"
    "$VENV/bin/pip" install --quiet --disable-pip-version-check --no-compile \
        -r tests/requirements.txt
    cp tests/requirements.txt "$VENV/requirements.txt"
}

# build_in DIRECTORY [CMAKE_OPTION...]
build_in() {
    local directory=$1
    shift
    cmake -S . -B "$directory" -G Ninja --log-level=WARNING "$@" >/dev/null
    cmake --build "$directory" -- --quiet >&2
}

build_release() {
    install_packages "${BUILD_PACKAGES[@]}"
    step "building build/varve"
    build_in build -DCMAKE_BUILD_TYPE=Release -DVARVE_TESTS=OFF
}
