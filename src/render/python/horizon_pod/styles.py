"""Changed copies of style sources, which are found before the originals."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from django.conf import settings
from django.contrib.staticfiles import finders

from . import spec

FOLDER = spec.WORK_FOLDER / "styles"
# Horizon compiles a plugin's styles alone, though some, such as Magnum's, use the theme's variables.
THEME_S_VARIABLES = b'@import "/{{ THEME_DIR }}/{{ THEME }}/variables"; '


def write_copies() -> None:
    of_plugins = settings.HORIZON_CONFIG["scss_files"]
    for name, file in sources().items():
        original = file.read_bytes().removeprefix(codecs.BOM_UTF8)
        changed = recolor(original, spec.read().colors)
        if name in of_plugins:
            changed = THEME_S_VARIABLES + changed
        if changed != original:
            (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
            (FOLDER / name).write_bytes(changed)


def sources() -> dict[str, Path]:
    """By their names among the static files. The first of a name counts, as for Django."""
    found: dict[str, Path] = {}
    for finder in finders.get_finders():
        for name, storage in finder.list([]):
            if name.endswith(".scss"):
                prefix = getattr(storage, "prefix", None) or ""
                found.setdefault(str(Path(prefix, name)), Path(storage.path(name)))
    return found


def recolor(source: bytes, colors: dict[str, str]) -> bytes:
    """A theme may define a colour without `!default`, so the definition itself is replaced."""
    for name, color in colors.items():
        definition = rf"(?m)(?:^|(?<=;))[ \t]*\$brand-{name}\s*:[^;]*;"
        source = re.sub(definition.encode(), f"$brand-{name}: {color};".encode(), source)
    return source
