"""Sites that run Horizon without us move in: the script, the conversion, and the new dashboard."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path

import known_settings
import old_sites
import pytest
import stack

LOADING = """
import json, os, sys
os.dup2(2, 1)
import django
from django.conf import settings
if "horizon_pod" in sys.argv:
    from horizon_pod import site_settings
    site_settings.load()
# The site's own logging would make files.
settings.LOGGING_CONFIG = None
django.setup()
def shown(value):
    return getattr(value, "__qualname__", None) or str(value)
values = {name: getattr(settings, name) for name in dir(settings) if name[0].isupper()}
config = values.pop("HORIZON_CONFIG")
# The names of the enabled files give their order.
config |= {key: sorted(config[key]) for key in ("dashboards", "plugins")}
values["INSTALLED_APPS"] = sorted(values["INSTALLED_APPS"])
config["exceptions"] = {kind: sorted(map(shown, it)) for kind, it in config["exceptions"].items()}
values |= {f"HORIZON_CONFIG[{key}]": value for key, value in config.items()}
with open(sys.argv[1], "w") as file:
    json.dump(values, file, default=shown)
"""
# Horizon works these out from other settings and from the enabled files, which are named.
DERIVED = {"HORIZON_COMPRESS_OFFLINE_CONTEXT_BASE", "STATICFILES_DIRS", "COMPRESS_ROOT"}
DERIVED |= {"TEMPLATES", "HORIZON_CONFIG[panel_customization]", "HORIZON_CONFIG[default_dashboard]"}
DERIVED |= {"HORIZON_CONFIG[theme_static_files]"}


def operator(*words, stdin=None):
    command = [os.environ["HORIZON_OPERATOR"], *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)


def documents(text):
    reading = "import json, sys, yaml; print(json.dumps(list(yaml.safe_load_all(sys.stdin))))"
    python = stack.BIN / "python"
    return json.loads(subprocess.check_output([python, "-c", reading], input=text.encode()))


def files_of(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def loaded(venv, env, result, *words):
    """The settings, as real Django has them."""
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "openstack_dashboard.settings"} | env
    subprocess.run([venv / "bin/python", "-c", LOADING, result, *words], env=env, check=True)
    return result.read_text()


def objects_of(manifests):
    def content(one):
        encoded = one.get("binaryData", {}) | (one["data"] if one["kind"] == "Secret" else {})
        decoded = {key: base64.b64decode(value) for key, value in encoded.items()}
        texts = {key: it.decode() for key, it in decoded.items() if one["kind"] == "Secret"}
        return one.get("data", {}) | decoded | texts

    return {one["metadata"]["name"]: content(one) for one in manifests}


@pytest.fixture
def site(release, tmp_path, keystone, memcached, certificate):
    """Builds an old site, and gives its image and its report."""

    def build(style):
        folder = tmp_path / style
        image = old_sites.build(style, release, folder, keystone, "cache.example.com:11211")
        (folder / "ca.pem").write_text(certificate["tls.crt"])
        before, script = files_of(folder), operator("migrate", "script").stdout
        report = subprocess.check_output(
            [image.venv / "bin/python", "-"],
            input=script.encode(),
            env=os.environ | {"PYTHONPATH": str(image.packages)},
        )
        assert files_of(folder) == before
        (tmp_path / f"{style}.json").write_bytes(report)
        return image, tmp_path / f"{style}.json"

    return build


@pytest.mark.parametrize(
    ("style", "named"),
    [
        ("kolla", ["DATABASES: the dashboard needs no", "ALLOWED_HOSTS: it takes any host"]),
        ("openstack-helm", ["SECRET_KEY: it is a published", "any text counts as true"]),
        ("by-hand", ["the function home_of", "GZipMiddleware", "_9010_first_page.py"]),
    ],
)
def test_every_setting_is_equal_or_named_and_a_user_logs_in(
    site, horizon, memcached, page, tmp_path, style, named
):
    image, report = site(style)
    converted = operator("migrate", "convert", "-f", report, "--image", "horizon:2026.1")
    print(converted.stderr)
    assert all(words in converted.stderr for words in named)
    assert ": valid" in operator("validate", "-f", "-", stdin=converted.stdout).stdout
    assert not any(secret in converted.stdout + converted.stderr for secret in old_sites.SECRETS)

    *holders, manifest = documents(converted.stdout)
    # As the report asks: the pods here have another way to Memcached.
    pod = horizon(manifest["spec"] | {"cache": {"servers": [memcached]}}, objects_of(holders))

    old = loaded(image.venv, {"PYTHONPATH": str(image.packages)}, tmp_path / "old")
    [packages] = image.venv.glob("lib/python3*/site-packages")
    old = json.loads(old.replace(str(image.packages), str(packages)))
    (tmp_path / "work/horizon-pod").mkdir(parents=True)
    env = pod.variables | {"TMPDIR": str(tmp_path / "work")}
    env["PYTHONPATH"] = f"{pod.root}/etc/horizon-operator/python"
    new = json.loads(loaded(image.venv, env, tmp_path / "new", "horizon_pod"))
    mentioned = set(re.findall(r"[A-Z_0-9]+(?:\[\w+\])?", converted.stderr))
    differing = {name for name in old | new if old.get(name) != new.get(name)}
    unexplained = differing - mentioned - DERIVED
    for name in unexplained:
        print(name, old.get(name), new.get(name), sep="\n  ")
    assert not unexplained
    print(f"{len(old)} settings, of which {len(differing)} differ")
    for name in ("EMAIL_HOST_PASSWORD", "ALERT_HOOK", "HORIZON_CONFIG[map_api_key]"):
        assert name not in differing
    for name in ("WEBSSO_CHOICES", "WEBSSO_IDP_MAPPING", "OPENSTACK_KEYSTONE_DOMAIN_CHOICES"):
        assert name not in differing
    assert not differing & {"AVAILABLE_REGIONS", "SESSION_TIMEOUT", "WEBROOT", "DEFAULT_THEME"}
    assert ("SECRET_KEY" in differing) == (style == "openstack-helm")

    url = pod.url + manifest["spec"].get("pathPrefix", "")
    stack.log_in(page, url)
    assert stack.is_logged_in(page, url)
    assert ("/identity/groups/" in page.content()) == (style != "by-hand")


def test_several_sites_become_one_valid_fleet(site):
    reports = [site(style)[1] for style in old_sites.STYLES]
    converted = operator("migrate", "convert", "-f", *reports, "--image", "horizon:2026.1")
    *_, fleet = documents(converted.stdout)
    assert len(fleet["spec"]["overrides"]) == 3
    assert "HorizonFleet" in operator("validate", "-f", "-", stdin=converted.stdout).stdout


def test_the_known_settings_are_those_of_real_horizon():
    stored = Path(__file__).parents[2] / "src/api/validate/known_settings.txt"
    venvs = [stack.INSTALL / release for release in stack.RELEASES]
    assert stored.read_text() == known_settings.table(venvs), "run `just sync-settings`"
