# Spark, in the virtual environment, and Iceberg's jars, in build/spark. Uses peers.sh.
# shellcheck shell=bash

# The 4.1 is the version of Spark in tests/requirements-spark.txt.
ICEBERG_RUNTIME=iceberg-spark-runtime-4.1_2.13
ICEBERG_VERSION=1.12.0

install_spark() {
    need javac default-jdk-headless
    need mvn maven
    if ! cmp -s tests/requirements-spark.txt "$VENV/requirements-spark.txt"; then
        step "installing Spark into $VENV"
        "$VENV/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements-spark.txt
        cp tests/requirements-spark.txt "$VENV"
    fi
    local jar
    for jar in "$ICEBERG_RUNTIME" iceberg-aws-bundle; do
        [[ ! -f build/spark/$jar-$ICEBERG_VERSION.jar ]] || continue
        step "fetching $jar into build/spark"
        rm -f build/spark/"${jar%-*}"-*.jar
        mvn --batch-mode --quiet -Dmaven.repo.local="$PEERS/cache/maven" \
            org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy \
            -Dartifact="org.apache.iceberg:$jar:$ICEBERG_VERSION" \
            -DoutputDirectory="$PWD/build/spark"
    done
}
