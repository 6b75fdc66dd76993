# The S3 server that tests/e2e/s3_server.py starts. Uses common.sh.
# shellcheck shell=bash

MOTO_VERSION=5.2.7

# A MinIO on PATH, else conda-forge's in build/peers/minio, else moto in build/peers/moto.
install_s3_server() {
    local peers=$PWD/build/peers client
    if command -v minio >/dev/null || [[ -x $peers/minio/bin/minio ]]; then
        return
    fi
    for client in micromamba mamba conda; do
        command -v "$client" >/dev/null || continue
        step "installing MinIO from conda-forge into build/peers/minio"
        "$client" create --yes --quiet --prefix "$peers/minio" --override-channels \
            --channel conda-forge minio-server >&2 && return
        rm -rf "$peers/minio"
    done
    printf 'note: no MinIO on PATH or from a conda client, so moto stands in for S3\n' >&2
    [[ ! -x $peers/moto/bin/moto_server ]] || return 0
    step "installing moto into build/peers/moto"
    install_packages python3 python3-venv ca-certificates
    python3 -m venv "$peers/moto"
    "$peers/moto/bin/pip" install --quiet --disable-pip-version-check "moto[server]==$MOTO_VERSION"
}
