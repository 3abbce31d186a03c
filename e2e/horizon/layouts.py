"""Imitations of the common Horizon images, made from their recipes out of our own image's files."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import stack

PACKAGES = ["horizon", "openstack_auth", "openstack_dashboard"]
COBALTCORE_S_ASSETS = "/var/lib/openstack/horizon-static"
LOCI_S_ASSETS = "/var/www/html/horizon"
LAYOUTS = ["cobaltcore", "kolla", "loci", "atmosphere"]


@dataclass
class Image:
    venv: Path
    # Comes before the environment's own packages.
    packages: Path
    # Where the image has its assets, if it has any.
    assets_at: str | None

    @property
    def local(self) -> Path:
        return self.packages / "openstack_dashboard/local"


def imitate(layout: str, release: str, folder: Path) -> Image:
    """Any other layout is that of our own image."""
    venv = stack.INSTALL / release
    image = Image(venv, folder, COBALTCORE_S_ASSETS)
    folder.mkdir()
    if layout == "ours":
        return image
    [site] = venv.glob("lib/python3*/site-packages")
    sources = [str(site / package) for package in PACKAGES]
    subprocess.run(["cp", "--archive", "--reflink=auto", *sources, str(folder)], check=True)

    if layout in ("cobaltcore", "atmosphere"):
        for compiled in folder.rglob("*.mo"):
            compiled.unlink()
    if layout == "kolla":
        image.assets_at = None
        shutil.rmtree(image.local / "local_settings.d")
        (image.local / "local_settings.d").symlink_to("/etc/openstack-dashboard/local_settings.d")
    elif layout == "loci":
        image.assets_at = LOCI_S_ASSETS
        (image.local / "local_settings.py").unlink()
        shutil.copy(image.local / "local_settings.py.example", image.local / "local_settings.py")
    elif layout == "atmosphere":
        image.assets_at = None
        (image.local / "local_settings.py").unlink()
    return image
