# The PostgreSQL and PgBouncer that tests/e2e/postgres_server.py starts. Uses common.sh.
# shellcheck shell=bash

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

install_pgbouncer() {
    install_packages libc-ares2 libevent-2.1-7
    unpack_package pgbouncer
}
