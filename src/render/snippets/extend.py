def _extend(additions: dict[str, dict[str, object]]) -> None:
    import sys

    # Horizon's settings module is half run: it has its defaults, and is importing this file.
    defaults = vars(sys.modules["openstack_dashboard.settings"])
    for name, entries in additions.items():
        globals()[name] = {**defaults[name], **entries}
