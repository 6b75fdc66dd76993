# The console's linter, kept in build/lint, and the browser that its tests drive.
# shellcheck shell=bash

install_browser() {
    install_packages chromium fonts-dejavu-core
}

# lint_console [--write]: checks the JavaScript and CSS and their layout, or mends what it can.
lint_console() {
    if ! cmp -s tests/lint/package-lock.json build/lint/installed.json; then
        need node nodejs
        need npm npm
        step "installing Biome into build/lint"
        mkdir -p build/lint
        cp tests/lint/package.json tests/lint/package-lock.json build/lint
        npm ci --prefix build/lint --cache build/lint/cache --ignore-scripts --no-audit --no-fund \
            --loglevel=error >&2
        cp tests/lint/package-lock.json build/lint/installed.json
    fi
    build/lint/node_modules/.bin/biome check --error-on-warnings "$@" src/app/http/console
}
