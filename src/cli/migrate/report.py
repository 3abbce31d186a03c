"""Reports how this site's Horizon differs from a plain one, for `horizon-operator migrate convert`.

Run it with the Python of the old dashboard, which may be Horizon 2023.1 or later. It changes
nothing. The report holds the site's secrets.
"""

from __future__ import annotations

import base64
import contextlib
import functools
import glob
import gzip
import hashlib
import importlib
import importlib.metadata
import importlib.util
import io
import json
import math
import multiprocessing
import os
import pkgutil
import sys
import tarfile
import types
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Settings = dict[str, Any]

FORMAT = 1
# Stands for a value that JSON can't hold, and says what that is.
PYTHON = "$python"
# Horizon derives other settings from these, which therefore are no choices of the site's.
SOURCES = """ADD_INSTALLED_APPS ADD_TEMPLATE_DIRS ADD_TEMPLATE_LOADERS AVAILABLE_THEMES DEBUG
    DEFAULT_THEME SHOW_OPENRC_FILE SHOW_OPENSTACK_CLOUDS_YAML WEBROOT"""
# The new dashboard doesn't leave these at Horizon's defaults, or needs them for a field.
ALWAYS = """ALLOWED_HOSTS CACHES OPENSTACK_ENDPOINT_TYPE OPENSTACK_KEYSTONE_DEFAULT_DOMAIN
    OPENSTACK_KEYSTONE_URL SESSION_ENGINE"""
WITH_SINGLE_SIGN_ON = "WEBSSO_CHOICES WEBSSO_INITIAL_CHOICE WEBSSO_USE_HTTP_REFERER"
DERIVED = "HORIZON_COMPRESS_OFFLINE_CONTEXT_BASE"
OWN_PACKAGES = {"horizon", "openstack_auth", "openstack_dashboard", "django"}
ENABLED = ["openstack_dashboard.enabled", "openstack_dashboard.local.enabled"]
LOGOS = ["logo.svg", "logo-splash.svg", "favicon.ico"]


def plain(value: object, translated: list[str]) -> object:
    """As JSON. `translated` gets each label that would have followed the user's language."""
    if isinstance(value, float) and not math.isfinite(value):
        return {PYTHON: f"the number {value}"}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, (list, tuple)):
        items = [plain(item, translated) for item in value]
        # Horizon collects its classes of exceptions in a set, whose order is by chance.
        return sorted(items, key=str) if all(isinstance(it, type) for it in value) else items
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(item, translated) for key, item in value.items()}
    if isinstance(value, importlib.import_module("django.utils.functional").Promise):
        # A lazy URL can't be worked out without starting Django, which might write files.
        with contextlib.suppress(Exception):
            translated.append(str(value))
            return translated[-1]
    return {PYTHON: describe(value)}


def describe(value: object) -> str:
    """Never by its content, which may be a secret."""
    if isinstance(value, (type, types.FunctionType)):
        kind = "class" if isinstance(value, type) else "function"
        return f"the {kind} {value.__qualname__}"
    if isinstance(value, dict):
        return "a dictionary whose keys are not text"
    return f"an object of type {type(value).__name__}"


def in_a_child(work: Callable[[], Settings]) -> Settings:
    """Django loads its settings once in a process."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def run() -> None:
        # Whatever the settings print is no part of the report.
        os.dup2(2, 1)
        sender.send(work())

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    sender.close()
    try:
        result: Settings = receiver.recv()
    except EOFError:
        sys.exit("error: Horizon's settings fail to load here, as it says above")
    child.join()
    return result


def load(module: str) -> Settings:
    def stored_key(key_file: str = ".secret_key", *_: object, **__: object) -> str:
        """Horizon's own would make the file, and a lock beside it."""
        return Path(key_file).read_text() if Path(key_file).exists() else "not stored yet"

    vars(importlib.import_module("horizon.utils.secret_key"))["generate_or_read_from_file"] = (
        stored_key
    )
    # Labels then stay in English, with no app loaded.
    no_translation = importlib.import_module("django.utils.translation.trans_null")
    vars(importlib.import_module("django.utils.translation"))["_trans"] = no_translation
    os.environ["DJANGO_SETTINGS_MODULE"] = module
    loaded = importlib.import_module("django.conf").Settings(module)
    return {name: value for name, value in vars(loaded).items() if name.isupper()}


def load_without_the_site(given: Settings, snippets: list[str]) -> Settings:
    """With the plugins, and with `given` in place of all the site's own settings."""

    class LocalSettings(types.ModuleType):
        @property
        def __all__(self) -> list[str]:
            """Horizon asks for this when it imports the site's settings into its own."""
            namespace = vars(sys.modules["openstack_dashboard.settings"])
            for snippet in snippets:
                exec(Path(snippet).read_bytes(), namespace)  # noqa: S102
            namespace.update(given, SECRET_KEY="none")
            importlib.import_module("django.conf").settings._wrapped = empty
            return []

    def but_the_site_s(list_files: Callable[..., Any]) -> Callable[..., Any]:
        return lambda path, *more, **flags: (
            [] if "local_settings" in str(path) else list_files(path, *more, **flags)
        )

    empty = importlib.import_module("django.utils.functional").empty
    sys.modules["local.local_settings"] = LocalSettings("local.local_settings")
    os.walk, glob.glob = but_the_site_s(os.walk), but_the_site_s(glob.glob)
    loaded = load("openstack_dashboard.settings")
    return {name: plain(value, []) for name, value in loaded.items()}


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


@functools.lru_cache
def shipped_hashes() -> set[str]:
    """Of Horizon's own files, if its package has a record of them."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        files = importlib.metadata.files("horizon") or []
        return {file.hash.value for file in files if file.hash}
    return set()


def is_the_site_s(file: Path) -> bool:
    if not file.is_file():
        return False
    digest = hashlib.sha256(file.read_bytes()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=") not in shipped_hashes()


def enabled_files() -> dict[str, tuple[Path, Settings]]:
    """By name. A local file adds to the built-in one of its name."""
    found: dict[str, tuple[Path, Settings]] = {}
    for package in ENABLED:
        for file in pkgutil.iter_modules(importlib.import_module(package).__path__):
            with contextlib.suppress(ImportError):
                module = importlib.import_module(f"{package}.{file.name}")
                earlier = found[file.name][1] if file.name in found else {}
                found[file.name] = (Path(module.__file__ or ""), {**earlier, **vars(module)})
    return found


def plugin_folders(files: dict[str, tuple[Path, Settings]]) -> Iterator[tuple[str, Path]]:
    """The module and the folder of the enabled files of each package that those in use name."""
    named = [
        [*it.get("ADD_INSTALLED_APPS", []), it.get("ADD_PANEL") or ""] for _, it in files.values()
    ]
    packages = {name.partition(".")[0] for names in named for name in names}
    for package in sorted(packages - OWN_PACKAGES - {""}):
        found = importlib.util.find_spec(package)
        for root in (found and found.submodule_search_locations) or []:
            for inner in ("enabled", "local/enabled"):
                if any(file.stem in files for file in Path(root, inner).glob("_[!_]*.py")):
                    yield f"{package}.{inner.replace('/', '.')}", Path(root, inner)


def plugins_and_panels() -> Settings:
    files = enabled_files()
    plugins, panels, others, snippets, policies = [], [], [], [], []
    for module, folder in list(plugin_folders(files)):
        left_out = []
        for own in sorted(folder.glob("_[!_]*.py")):
            if own.stem not in files:
                left_out.append(own.name)
            elif files[own.stem][0].read_bytes() == own.read_bytes():
                del files[own.stem]
        plugins.append({"module": module, "left_out": left_out})
        snippets += sorted(map(str, folder.with_name("local_settings.d").glob("*.py")))
        package = folder.parents[module.count(".") - 1]
        policies += [encoded(it.read_bytes()) for it in package.glob("conf/*") if it.is_file()]
    for path, told in files.values():
        # Some packagers put the plugins' files among Horizon's own.
        is_local = path.parent.parent.name == "local"
        if not (is_local or (shipped_hashes() and is_the_site_s(path))):
            continue
        is_off = told.get("REMOVE_PANEL") or told.get("DISABLED")
        if is_off and told.get("PANEL") and told.get("PANEL_DASHBOARD"):
            panels.append({"dashboard": told["PANEL_DASHBOARD"], "panel": told["PANEL"]})
        else:
            others.append(path.name)
    return {
        "plugins": plugins,
        "removed_panels": panels,
        "other_enabled_files": others,
        "snippets": snippets,
        "plugin_policies": policies,
    }


def archive(folder: Path) -> bytes:
    """The same bytes for the same files, and links as what they lead to."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as entries:
        for parent, folders, names in os.walk(folder, followlinks=True):
            folders[:] = sorted(it for it in folders if it[0] != "." and it != "__pycache__")
            for file in (Path(parent, name) for name in sorted(names) if name[0] != "."):
                entry = tarfile.TarInfo(f"theme/{file.relative_to(folder)}")
                entry.size = file.stat().st_size
                entries.addfile(entry, io.BytesIO(file.read_bytes()))
    return gzip.compress(packed.getvalue(), mtime=0)


def themes(loaded: Settings) -> Iterator[Settings]:
    root = Path(loaded["ROOT_PATH"])
    for name, label, path in loaded["AVAILABLE_THEMES"]:
        folder = root / path
        is_built_in = (
            name in ("default", "material", "example") and folder == root / "themes" / name
        )
        if not is_built_in:
            content = encoded(archive(folder)) if folder.is_dir() else None
            yield {"name": name, "label": str(label), "archive": content}


def logos(loaded: Settings) -> dict[str, str]:
    found = {}
    for name in LOGOS:
        for static in (Path(loaded["ROOT_PATH"], "static"), Path(loaded["STATIC_ROOT"])):
            if is_the_site_s(static / "dashboard/img" / name):
                found[name] = encoded((static / "dashboard/img" / name).read_bytes())
    return found


def has_rules(file: Path) -> bool:
    lines = file.read_bytes().splitlines() if is_the_site_s(file) else []
    return any(line.strip() and not line.strip().startswith(b"#") for line in lines)


def policies(loaded: Settings, of_plugins: list[str]) -> Settings:
    root, files = Path(loaded["POLICY_FILES_PATH"]), {}
    for service, name in loaded["POLICY_FILES"].items():
        if has_rules(root / name) and encoded((root / name).read_bytes()) not in of_plugins:
            files[service] = encoded((root / name).read_bytes())
    folders = [root / name for names in loaded["POLICY_DIRS"].values() for name in names]
    more = [str(file) for folder in folders for file in sorted(folder.glob("*")) if has_rules(file)]
    return {"policies": files, "other_policy_files": more}


def names_a_file(name: str, value: object) -> bool:
    if isinstance(value, dict):
        return any(names_a_file(key.upper(), item) for key, item in value.items())
    if isinstance(value, list):
        return any(names_a_file(name, item) for item in value)
    is_of_a_url = name.endswith(("URL", "COOKIE_PATH", "WEBROOT"))
    is_a_path = isinstance(value, str) and value.startswith("/") and value not in ("/", "/tmp")
    return is_a_path and not is_of_a_url and os.path.exists(str(value))


def look_at_the_site() -> Settings:
    loaded = load(os.environ.get("DJANGO_SETTINGS_MODULE") or "openstack_dashboard.settings")
    labels: dict[str, list[str]] = {name: [] for name in loaded}
    site = plugins_and_panels()
    bundle = loaded.get("OPENSTACK_SSL_CACERT")
    has_a_bundle = bundle and Path(bundle).is_file()
    return {
        **site,
        **policies(loaded, site["plugin_policies"]),
        "settings": {name: plain(value, labels[name]) for name, value in loaded.items()},
        "translated": [name for name, found in labels.items() if found],
        "themes": list(themes(loaded)),
        "logos": logos(loaded),
        "ca_bundle": encoded(Path(str(bundle)).read_bytes()) if has_a_bundle else None,
    }


def main() -> None:
    sys.dont_write_bytecode = True
    if importlib.util.find_spec("openstack_dashboard") is None:
        sys.exit(f"error: {sys.executable} has no Horizon; use the Python that runs the dashboard")
    report = in_a_child(look_at_the_site)
    loaded, snippets = report["settings"], report.pop("snippets")
    del report["plugin_policies"], loaded[DERIVED]

    sources = {name: loaded[name] for name in SOURCES.split() if name in loaded}
    pure = in_a_child(lambda: load_without_the_site({}, snippets))
    defaults = in_a_child(lambda: load_without_the_site(sources, snippets))
    defaults.update({name: pure.get(name) for name in sources})
    wanted = ALWAYS.split() + (WITH_SINGLE_SIGN_ON.split() if loaded["WEBSSO_ENABLED"] else [])
    config, plain_config = loaded.pop("HORIZON_CONFIG"), defaults["HORIZON_CONFIG"]
    settings = {
        name: value
        for name, value in loaded.items()
        if name in wanted or name not in defaults or value != defaults[name]
    }
    report.update(
        horizon_site_report=FORMAT,
        settings=settings,
        horizon_config={key: it for key, it in config.items() if it != plain_config.get(key)},
        defaults={name: defaults[name] for name in settings if name in defaults},
        translated=[name for name in report["translated"] if name in settings],
        naming_files=[name for name, value in settings.items() if names_a_file(name, value)],
    )
    print(json.dumps(report, indent=1, sort_keys=True))


if __name__ == "__main__":
    main()
