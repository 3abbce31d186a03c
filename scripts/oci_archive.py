"""Packs a root folder into a one-layer OCI image archive, with no container engine."""

import argparse
import gzip
import hashlib
import io
import json
import platform
import tarfile
from pathlib import Path

MEDIA = "application/vnd.oci.image"


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Without owners and times, equal folders give equal images."""
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    entry.mode |= 0o555 if entry.isdir() else 0o444
    return entry


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def pack(root: Path, output: Path, tag: str, process: dict[str, object], level: int) -> None:
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as files:
        for top in sorted(root.iterdir()):
            files.add(top, top.name, filter=anonymous)

    with tarfile.open(output, "w") as archive:

        def add(name: str, content: bytes) -> None:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))

        def blob(kind: str, content: bytes) -> dict[str, object]:
            name = digest(content)
            add(f"blobs/{name.replace(':', '/')}", content)
            return {"mediaType": f"{MEDIA}.{kind}", "digest": name, "size": len(content)}

        config = {
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux",
            "config": process,
            "rootfs": {"type": "layers", "diff_ids": [digest(layer.getvalue())]},
        }
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{MEDIA}.manifest.v1+json",
            "config": blob("config.v1+json", json.dumps(config).encode()),
            "layers": [blob("layer.v1.tar+gzip", gzip.compress(layer.getvalue(), level, mtime=0))],
        }
        image = blob("manifest.v1+json", json.dumps(manifest).encode())
        image["annotations"] = {"org.opencontainers.image.ref.name": tag}
        add("index.json", json.dumps({"schemaVersion": 2, "manifests": [image]}).encode())
        add("oci-layout", b'{"imageLayoutVersion": "1.0.0"}')


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--tag", required=True)
    parser.add_argument("--process", type=json.loads, required=True, help="the OCI config, as JSON")
    parser.add_argument("--level", type=int, default=9, help="of the compression")
    args = parser.parse_args()
    pack(args.root, args.output, args.tag, args.process, args.level)
