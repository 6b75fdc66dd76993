"""Reads a table's Iceberg metadata by its path, with fastavro and PyIceberg."""

import json
from io import BytesIO
from pathlib import Path

import fastavro
from pyiceberg.table import StaticTable


def metadata_folder(varve, table="events"):
    return varve.storage / "default" / table / "metadata"


def current_version(varve):
    return int((metadata_folder(varve) / "version-hint.text").read_text())


def metadata(varve):
    path = metadata_folder(varve) / f"v{current_version(varve)}.metadata.json"
    return json.loads(path.read_text())


def avro_records(path):
    return list(fastavro.reader(BytesIO(path.read_bytes())))


def manifests(snapshot, locate=Path):
    entries = avro_records(locate(snapshot["manifest-list"]))
    return [locate(entry["manifest_path"]) for entry in entries]


def published_values(varve, column="n", snapshot_id=None):
    table = StaticTable.from_metadata(
        str(metadata_folder(varve).parent), varve.iceberg_properties()
    )
    return sorted(table.scan(snapshot_id=snapshot_id).to_arrow()[column].to_pylist())


def referenced_names(varve):
    """Every file of metadata/ that the current metadata file leads to."""
    document = metadata(varve)
    names = {"version-hint.text", f"v{current_version(varve)}.metadata.json"}
    names |= {Path(entry["metadata-file"]).name for entry in document["metadata-log"]}
    for snapshot in document["snapshots"]:
        state = metadata_folder(varve) / snapshot["summary"]["varve.state"]
        names |= {state.name, Path(snapshot["manifest-list"]).name}
        names |= {path.name for path in manifests(snapshot, varve.locate)}
        names |= {entry["file"] for entry in json.loads(state.read_text())["reject_lists"]}
    return names


def stored_names(varve):
    return {path.name for path in metadata_folder(varve).iterdir()}
