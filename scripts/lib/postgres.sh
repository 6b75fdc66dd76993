# The PostgreSQL and PgBouncer that tests/e2e/postgres_server.py starts. Uses common.sh.
# shellcheck shell=bash

run_as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Left to itself, Debian's package would create a cluster and run it as a service.
install_postgres() {
    local note=/etc/postgresql-common/createcluster.d/varve.conf
    if command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
        return
    fi
    command -v dpkg-query >/dev/null || fail "install PostgreSQL, and put its initdb on PATH"
    install_packages postgresql-common
    (
        trap 'run_as_root rm -f "$note"' EXIT
        run_as_root install -D -m 644 /dev/stdin "$note" <<<"create_main_cluster = false"
        install_packages postgresql
    )
}

# Only unpacked, since installing it would start a service.
install_pgbouncer() {
    local place=$PWD/build/peers/pgbouncer
    install_packages libc-ares2 libevent-2.1-7
    [[ ! -x $place/usr/sbin/pgbouncer ]] || return 0
    step "unpacking PgBouncer into build/peers/pgbouncer"
    mkdir -p "$place"
    apt-cache show pgbouncer &>/dev/null || run_as_root apt-get update -qq >&2
    (cd "$place" && apt-get download -qq -o APT::Sandbox::User=root pgbouncer)
    dpkg-deb --extract "$place"/pgbouncer_*.deb "$place"
    rm "$place"/pgbouncer_*.deb
}
