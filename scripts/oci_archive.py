"""Packs root folders, one for each architecture, into an OCI image archive, with no engine."""

import argparse
import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

MEDIA = "application/vnd.oci.image"
ELF_MACHINES = {62: "amd64", 183: "arm64"}

Descriptor = dict[str, object]


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Without owners and times, equal folders give equal images."""
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    entry.mode |= 0o555 if entry.isdir() else 0o444
    return entry


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def architecture_of(root: Path) -> str:
    with min((root / "bin").iterdir()).open("rb") as program:
        header = program.read(20)
    return ELF_MACHINES[int.from_bytes(header[18:], "little")]


def add_file(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))


def add_blob(archive: tarfile.TarFile, kind: str, content: bytes) -> Descriptor:
    name = digest(content)
    add_file(archive, f"blobs/{name.replace(':', '/')}", content)
    return {"mediaType": f"{MEDIA}.{kind}", "digest": name, "size": len(content)}


def add_document(archive: tarfile.TarFile, kind: str, fields: dict[str, object]) -> Descriptor:
    document = {"schemaVersion": 2, "mediaType": f"{MEDIA}.{kind}", **fields}
    return add_blob(archive, kind, json.dumps(document).encode())


def add_image(archive: tarfile.TarFile, root: Path, process: object, level: int) -> Descriptor:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as files:
        for top in sorted(root.iterdir()):
            files.add(top, top.name, filter=anonymous)
    compressed = gzip.compress(layer.getvalue(), level, mtime=0)

    platform = {"architecture": architecture_of(root), "os": "linux"}
    rootfs = {"type": "layers", "diff_ids": [digest(layer.getvalue())]}
    config = {**platform, "config": process, "rootfs": rootfs}
    manifest: dict[str, object] = {
        "config": add_blob(archive, "config.v1+json", json.dumps(config).encode()),
        "layers": [add_blob(archive, "layer.v1.tar+gzip", compressed)],
    }
    return {**add_document(archive, "manifest.v1+json", manifest), "platform": platform}


def pack(output: Path, roots: list[Path], tag: str, process: object, level: int) -> None:
    with tarfile.open(output, "w") as archive:
        images = [add_image(archive, root, process, level) for root in roots]
        tagged = images[0]
        if len(images) > 1:
            tagged = add_document(archive, "index.v1+json", {"manifests": images})
        tagged["annotations"] = {"org.opencontainers.image.ref.name": tag}
        index = {"schemaVersion": 2, "manifests": [tagged]}
        add_file(archive, "index.json", json.dumps(index).encode())
        add_file(archive, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("roots", type=Path, nargs="+")
    parser.add_argument("--tag", required=True)
    parser.add_argument("--process", type=json.loads, required=True, help="the OCI config, as JSON")
    parser.add_argument("--level", type=int, default=9, help="of the compression")
    args = parser.parse_args()
    pack(args.output, args.roots, args.tag, args.process, args.level)
