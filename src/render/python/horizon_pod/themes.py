"""Themes from archives, and which of all themes users are offered."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from django.conf import settings

from . import archive, spec
from .failure import Reason, StartError, blaming

FOLDER = spec.WORK_FOLDER / "themes"
REQUIRED_FILES = ["_variables.scss", "_styles.scss"]
# Horizon's own entries, as they are before any site's settings.
BUILT_IN: list[Sequence[str]] = []


def add(namespace: dict[str, Any]) -> None:
    """`namespace` is that of Horizon's settings module."""
    given = spec.read()
    available = {theme[0]: theme for theme in namespace["AVAILABLE_THEMES"]}
    for theme in given.themes:
        available[theme["name"]] = (theme["name"], theme["label"], str(unpack(theme)))
    name = given.only_theme
    if name and name not in available and Path(namespace["ROOT_PATH"], "themes", name).is_dir():
        available[name] = (name, name, f"themes/{name}")
    namespace["AVAILABLE_THEMES"] = list(available.values())


def unpack(theme: spec.Theme) -> Path:
    name = theme["name"]
    try:
        files = without_top_folder(archive.read(Path(theme["archive"])))
    except archive.ArchiveError as error:
        raise StartError(Reason.THEME_INVALID, f"theme {name}: its archive {error}") from None
    with blaming(Reason.THEME_INVALID, f"theme {name} can't be unpacked"):
        for path, content in files.items():
            target = FOLDER / name / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
    for required in REQUIRED_FILES:
        if not (static_folder(FOLDER / name) / required).is_file():
            message = f"theme {name}: its archive has no static/{required}"
            raise StartError(Reason.THEME_INVALID, message)
    return FOLDER / name


def without_top_folder(files: archive.Files) -> archive.Files:
    """People pack a theme's folder as often as its content."""
    tops = {path.parts[0] for path in files if path.parts}
    if len(tops) != 1 or tops == {"static"} or any(len(path.parts) < 2 for path in files):
        return files
    return {PurePosixPath(*path.parts[1:]): content for path, content in files.items()}


def static_folder(theme: Path) -> Path:
    """Horizon's rule."""
    return theme / "static" if (theme / "static").exists() else theme


def is_from_spec(name: str) -> bool:
    return any(theme["name"] == name for theme in spec.read().themes)


def reason_for(name: str) -> Reason:
    """Of a failure that comes while this theme is in use."""
    return Reason.THEME_INVALID if is_from_spec(name) else Reason.OTHER


def keep_only_those_offered() -> None:
    """Styles are built for each theme that stays. The others can still be imported by those."""
    available = {theme[0]: theme for theme in settings.AVAILABLE_THEMES}
    offered = [theme for theme in settings.SELECTABLE_THEMES if is_asked_for(theme)]
    for name, _, _ in offered:
        if name not in available:
            message = f"there is no theme {name}; there are {', '.join(available)}"
            raise StartError(Reason.THEME_INVALID, message)
    settings.SELECTABLE_THEMES = offered
    settings.AVAILABLE_THEMES = [available[name] for name, _, _ in offered]


def is_asked_for(theme: Sequence[str]) -> bool:
    """Horizon itself offers material too, but an image's assets lack that one's styles."""
    is_horizon_s_offer = any(theme is built_in for built_in in BUILT_IN)
    return not is_horizon_s_offer or theme[0] in ("default", settings.DEFAULT_THEME)


def change_the_look() -> bool:
    """Whether the styles differ from those that an image is built with."""
    offered = [theme[0] for theme in settings.AVAILABLE_THEMES]
    return offered != ["default"] or is_from_spec("default") or bool(spec.read().colors)
