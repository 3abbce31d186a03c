def _switch_panels(switches: list[dict[str, object]]) -> None:
    import importlib
    import pkgutil

    packages = ("openstack_dashboard.enabled", "openstack_dashboard.local.enabled")
    plugins = [
        vars(importlib.import_module(f"{package}.{found.name}"))
        for package in packages
        for found in pkgutil.iter_modules(importlib.import_module(package).__path__)
    ]
    for switch in switches:
        wanted = (switch["dashboard"], switch["panel"])
        named = [one for one in plugins if (one.get("PANEL_DASHBOARD"), one.get("PANEL")) == wanted]
        if not named:
            raise SystemExit(f"spec.panels: this image has no panel {wanted}")
        # A removed panel keeps its scripts, which the image has compressed with all the others.
        on = {"DISABLED": False, "REMOVE_PANEL": False}
        for plugin in named:
            plugin.update(on if switch["enabled"] else {"REMOVE_PANEL": True})
