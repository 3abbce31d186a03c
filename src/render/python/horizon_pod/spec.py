"""What the operator tells the pod beside its settings, and where the pod may write."""

from __future__ import annotations

import functools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

WORK_FOLDER = Path(tempfile.gettempdir(), "horizon-pod")


class Plugin(TypedDict):
    name: str
    module: str | None


class Panel(TypedDict):
    dashboard: str
    panel: str
    enabled: bool


class Theme(TypedDict):
    name: str
    label: str
    archive: str


class Snippet(TypedDict):
    path: str
    is_secret: bool


class CacheTls(TypedDict):
    ca_file: str | None
    certificate_and_key: list[str] | None


@dataclass(frozen=True)
class Spec:
    """`src/render/settings/pod_spec.rs` writes it."""

    path_prefix: str
    plugins: list[Plugin]
    panels: list[Panel]
    themes: list[Theme]
    only_theme: str | None
    colors: dict[str, str]
    logos: dict[str, str]
    snippets: list[Snippet]
    secret_setting_formats: dict[str, str]
    horizon_config: dict[str, object]
    policy_files: dict[str, str]
    logs_as_json: bool
    cache_tls: CacheTls | None
    shared_cache_prefix: str
    public_origins: list[str]
    metrics_address: str
    trusted_proxies: list[str]


@functools.cache
def read() -> Spec:
    return Spec(**json.loads(Path(__file__).with_name("spec.json").read_bytes()))
