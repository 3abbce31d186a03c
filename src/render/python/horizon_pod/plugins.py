"""Turns on plugins that the image has installed. All of a plugin's files are found in its package."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import pkgutil
import re
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from django.utils.module_loading import import_string

from . import spec
from .failure import Reason, StartError, blaming

BUILT_IN = "openstack_dashboard.enabled"
LOCAL = "openstack_dashboard.local.enabled"
ENABLED_FOLDERS = ["enabled", "local/enabled"]
# Such as heat_dashboard, designatedashboard, manila_ui and neutron_vpnaas_dashboard.
PLUGIN_PACKAGE = re.compile(r"(?:neutron_)?(?P<name>\w+?)_?(?:dashboard|ui)")


@dataclass(frozen=True)
class Plugin:
    name: str
    package_folder: Path
    enabled_folder: Path

    def blamed(self) -> contextlib.AbstractContextManager[None]:
        return blaming(Reason.PLUGIN_NOT_LOADED, f"plugin {self.name} fails to load")

    def enabled_files(self) -> list[ModuleType]:
        found = pkgutil.iter_modules([str(self.enabled_folder)])
        return [importlib.import_module(f"{LOCAL}.{file.name}") for file in found]

    def settings_files(self) -> list[Path]:
        return sorted(self.enabled_folder.with_name("local_settings.d").glob("*.py"))

    def policy_file(self, name: str, site_folder: Path) -> Path | None:
        """Some plugins name a file that they don't ship. Their API alone then decides."""
        candidates = [site_folder / name, self.package_folder / "conf" / name]
        return next((path for path in candidates if path.is_file()), None)


_enabled: list[Plugin] = []


def enable(wanted: spec.Plugin) -> Plugin:
    plugin = find(wanted)
    importlib.import_module(LOCAL).__path__.append(str(plugin.enabled_folder))
    _enabled.append(plugin)
    return plugin


def find(wanted: spec.Plugin) -> Plugin:
    name, module = wanted["name"], wanted["module"]
    if module is not None:
        package, _, inner = module.partition(".")
        plugin = in_package(name, package, [inner.replace(".", "/")] if inner else ENABLED_FOLDERS)
        if plugin is None:
            message = f"plugin {name}: this image has no folder of enabled files at {module}"
            raise StartError(Reason.PLUGIN_NOT_LOADED, message)
        return plugin

    all_plugins = installed()
    for plugin in all_plugins:
        if name.replace("-", "_") in (plugin.name, plugin.package_folder.name):
            return plugin
    names = ", ".join(sorted(plugin.name for plugin in all_plugins)) or "none"
    raise StartError(Reason.PLUGIN_NOT_LOADED, f"this image has no plugin {name}; it has {names}")


def installed() -> list[Plugin]:
    found = []
    for package in pkgutil.iter_modules():
        parts = PLUGIN_PACKAGE.fullmatch(package.name)
        if parts is not None and package.name != "openstack_dashboard":
            found.append(in_package(parts["name"], package.name, ENABLED_FOLDERS))
    return [plugin for plugin in found if plugin is not None]


def in_package(name: str, package: str, enabled_folders: list[str]) -> Plugin | None:
    found = importlib.util.find_spec(package)
    if found is None:
        return None
    for folder in map(Path, found.submodule_search_locations or []):
        for enabled in enabled_folders:
            if any((folder / enabled).glob("_[!_]*.py")):
                return Plugin(name, folder, folder / enabled)
    return None


def import_enabled_files() -> None:
    """Horizon would skip a file that fails, with a warning."""
    for plugin in _enabled:
        with plugin.blamed():
            plugin.enabled_files()


def check_panels() -> None:
    """Horizon would leave out a panel that fails, with a warning."""
    for plugin in _enabled:
        with plugin.blamed():
            for file in map(vars, plugin.enabled_files()):
                if file.get("ADD_PANEL") and not (file.get("DISABLED") or file.get("REMOVE_PANEL")):
                    import_string(file["ADD_PANEL"])


def switch_panels(switches: list[spec.Panel]) -> None:
    if not switches:
        return
    files = [
        vars(importlib.import_module(f"{package}.{file.name}"))
        for package in (BUILT_IN, LOCAL)
        for file in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]
    for switch in switches:
        dashboard, panel = switch["dashboard"], switch["panel"]
        named = [
            file
            for file in files
            if file.get("PANEL_DASHBOARD") == dashboard and file.get("PANEL") == panel
        ]
        if not named:
            message = f"spec.panels: this image has no panel {panel} in the dashboard {dashboard}"
            raise StartError(Reason.IMAGE_UNFIT, message)
        # A removed panel keeps its scripts, so the image's assets still fit.
        on = {"DISABLED": False, "REMOVE_PANEL": False}
        for file in named:
            file.update(on if switch["enabled"] else {"REMOVE_PANEL": True})
