# Apache Kafka and the clients that the `peers` tests run, all kept in build/peers.
# shellcheck shell=bash

PEERS=$PWD/build/peers

# need COMMAND PACKAGE: a toolchain from elsewhere will do, and Debian's may conflict with it.
need() {
    command -v "$1" >/dev/null || install_packages "$2"
}

# Runs build_CLIENT in tests/clients/CLIENT unless that is as it was the last time.
build_if_changed() {
    local client=$1 sum
    sum=$(cat "tests/clients/$client"/* scripts/lib/peers.sh | sha256sum)
    [[ -f $PEERS/$client/sum && $(<"$PEERS/$client/sum") == "$sum" ]] && return
    step "building and linting tests/clients/$client"
    rm -rf "${PEERS:?}/$client"
    mkdir -p "$PEERS/$client"
    (
        cd "tests/clients/$client" || exit
        "build_$client" "$PEERS/$client"
    )
    echo "$sum" >"$PEERS/$client/sum"
}

build_java() {
    mvn --batch-mode --quiet -Dmaven.repo.local="$PEERS/cache/maven" \
        dependency:copy-dependencies -DoutputDirectory="$1/lib"
    # The jars' manifests name others that are not needed, and one holds an annotation processor.
    javac -Xlint:all,-path -Werror -proc:none -cp "$1/lib/*" -d "$1/classes" Driver.java
}

# go.mod names the newest franz-go that Debian's Go 1.19 builds.
build_go() {
    export GOMODCACHE=$PEERS/cache/go-modules GOCACHE=$PEERS/cache/go-build CGO_ENABLED=0
    export GOFLAGS="-modcacherw -buildvcs=false"
    [[ -z $(gofmt -l .) ]] || fail "gofmt would change tests/clients/go"
    go build -o "$1/driver" .
    go vet .
}

build_node() {
    node --check driver.js
    cp driver.js package.json package-lock.json "$1"
    npm ci --prefix "$1" --cache "$PEERS/cache/npm" --ignore-scripts --no-audit --no-fund --loglevel=error
}

build_peers() {
    need javac default-jdk-headless
    need mvn maven
    need go golang-go
    need node nodejs
    need npm npm
    build_if_changed java
    build_if_changed go
    build_if_changed node
}
