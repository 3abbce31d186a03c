"""The fields beyond the base contract, on a real Horizon."""

import http.client
import json
import socket
import time
from urllib.parse import urlsplit

import pytest
from stack import drop_session, free_port, is_logged_in, log_in


def test_a_private_ca_is_trusted_and_the_keystone_check_tells_why_not(
    horizon, page, keystone, tls_proxy, certificate
):
    private = f"https://127.0.0.1:{tls_proxy(urlsplit(keystone).port)}/v3"
    spec = {"keystoneEndpoint": private}
    wary = horizon(spec)
    assert wary.checked()["keystone"] == {"outcome": "untrusted"}
    log_in(page, wary.url)
    assert not is_logged_in(page, wary.url)

    bundle = {"caBundleRef": {"name": "ca", "key": "tls.crt"}}
    trusting = horizon(spec | bundle, {"ca": certificate})
    assert trusting.checked()["keystone"] == {"outcome": "ok"}
    log_in(page, trusting.url)
    assert is_logged_in(page, trusting.url)

    for url, verdict in (
        (f"http://127.0.0.1:{free_port()}/v3", "unreachable"),
        (f"{keystone}/x", "foreign"),
    ):
        assert horizon(spec | {"keystoneEndpoint": url}).checked()["keystone"]["outcome"] == verdict


def test_settings_come_from_secrets_and_a_bad_one_stops_the_pod_without_showing(horizon, page):
    def setting(name, **more):
        return {"name": name, "secretKeyRef": {"name": "settings", "key": name}} | more

    spec = {"extraConfigFrom": [setting("SITE_BRANDING"), setting("WEBSSO_ENABLED", format="json")]}
    values = {"SITE_BRANDING": "It's \N{CLOUD}", "WEBSSO_ENABLED": "true"}
    page.goto(f"{horizon(spec, {'settings': values}).url}/auth/login/")
    assert page.title() == "Login - It's \N{CLOUD}"
    assert page.locator("select[name=auth_type]").count() == 1

    broken = horizon(spec, {"settings": values | {"WEBSSO_ENABLED": "hush"}}, wait=False)
    assert broken.process.wait(90) != 0
    assert "does not hold JSON" in broken.log and "hush" not in broken.log


def test_policies_panels_branding_files_and_horizon_config(horizon, page):
    def source(key):
        return {"name": "files", "key": key}

    files = {
        "policy": '"identity:list_groups": "!"\n',
        "logo": "<svg>top</svg>",
        "splash": "<svg/>",
    }
    spec = {
        "policyFiles": [{"service": "identity", "from": source("policy")}],
        "panels": [{"dashboard": "identity", "panel": "users", "enabled": False}],
        "branding": {"theme": "material", "logo": source("logo"), "splashLogo": source("splash")},
        "horizonConfig": {"help_url": "https://help.example.com/"},
        "extraFiles": [{"path": "/etc/cloud/news/a.json", "from": source("news")}],
        "extraConfig": {"MESSAGES_PATH": "/etc/cloud/news"},
    }
    files["news"] = json.dumps({"level": "info", "message": "Maintenance on Sunday"})
    plain, pod = horizon(), horizon(spec, {"files": files})

    def panels():
        links = page.locator("a[href^='/identity/']").evaluate_all(
            "all => all.map(a => a.pathname)"
        )
        return {"/identity/groups/", "/identity/", "/identity/users/"} & set(links)

    log_in(page, plain.url)
    assert len(panels()) == 3
    drop_session(page)
    page.goto(f"{pod.url}/auth/login/")
    assert pod.request(page.locator("img.splash-logo").get_attribute("src")).read() == b"<svg/>"
    log_in(page, pod.url)
    assert panels() == {"/identity/"}
    assert "https://help.example.com/" in page.content() and "themes/material" in page.content()
    assert pod.request("/static/dashboard/img/logo.svg").read() == b"<svg>top</svg>"
    page.goto(f"{pod.url}/")
    assert "/auth/" not in page.url
    home = page.content()
    assert is_logged_in(page, pod.url) and "Maintenance on Sunday" in home + page.content()


def test_a_panel_that_the_image_has_turned_off_comes_on(horizon, page):
    plugin = "PANEL = 'groups'\nPANEL_DASHBOARD = 'identity'\nREMOVE_PANEL = True\n"
    for enabled, links in (
        ([], 0),
        ([{"dashboard": "identity", "panel": "groups", "enabled": True}], 1),
    ):
        # In place of an image with such a plugin file, Python is told to look in one more folder.
        hook = "import openstack_dashboard.local.enabled as e\ne.__path__.append(__file__[:-16] + 'on')\n"
        files = [("/etc/site/sitecustomize.py", "hook"), ("/etc/site/on/_9000_off.py", "plugin")]
        spec = {
            "extraFiles": [
                {"path": path, "from": {"name": "files", "key": key}} for path, key in files
            ]
        }
        pod = horizon(
            spec | {"panels": enabled}, {"files": {"hook": hook, "plugin": plugin}}, site="etc/site"
        )
        drop_session(page)
        log_in(page, pod.url)
        assert page.locator("a[href='/identity/groups/']").count() == links
    unknown = horizon({"panels": [{"dashboard": "a", "panel": "b", "enabled": True}]}, wait=False)
    assert unknown.process.wait(90) != 0 and "has no panel" in unknown.log


def test_the_pod_serves_tls_itself_and_takes_a_route_timeout(horizon, page, certificate):
    gateway = {"hostname": "localhost", "parentRef": {"name": "public"}, "timeoutSeconds": 3600}
    pod = horizon({"tls": {"secretName": "tls"}, "gateway": gateway}, {"tls": certificate})
    assert pod.url.startswith("https://")
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)


def test_ingress_hostnames_are_allowed_and_trusted_even_if_the_proxy_rewrites_host(horizon):
    ingress = {"hostname": "a.example.com", "tls": {"secretName": "tls"}}
    pod = horizon({"ingress": ingress, "hostnames": ["b.example.com"]})
    assert [pod.request("/auth/login/", f"{host}.example.com").status for host in "abc"] == [
        200,
        200,
        400,
    ]
    assert "Secure" in pod.request("/auth/login/").headers["Set-Cookie"]

    def log_in_from(origin):
        token = "t" * 32
        form = f"csrfmiddlewaretoken={token}&username=admin&password=secret&region=default"
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Forwarded-Proto": "https",
        }
        answer = pod.request(
            "/auth/login/", "dash", form, Origin=origin, Cookie=f"csrftoken={token}", **headers
        )
        return answer.headers["Location"]

    assert log_in_from("https://b.example.com") == "/"
    assert "csrf_failure" in log_in_from("https://c.example.com")


def test_the_chosen_region_s_keystone_and_the_one_login_domain_are_used(horizon, page, keystone):
    dead = f"http://127.0.0.1:{free_port()}/v3"
    regions = [
        {"name": "Dead", "keystoneEndpoint": dead},
        {"name": "Alive", "keystoneEndpoint": keystone},
    ]
    pod = horizon({"keystoneEndpoint": dead, "regions": regions, "loginDomain": "corp"})
    for user, region, gets_in in (
        ("alice", "Dead", False),
        ("admin", "Alive", False),
        ("alice", "Alive", True),
    ):
        log_in(page, pod.url, user, region=region)
        assert is_logged_in(page, pod.url) == gets_in


def test_cache_sessions_survive_an_image_change_and_time_out(horizon, page):
    spec = {"session": {"storage": "cache", "timeoutSeconds": 300}}
    log_in(page, horizon(spec).url)
    [session] = [cookie for cookie in page.context.cookies() if cookie["name"] == "sessionid"]
    assert len(session["value"]) == 32 and 200 < session["expires"] - time.time() <= 300
    assert is_logged_in(
        page, horizon(spec | {"image": {"repository": "horizon", "tag": "2026.2"}}).url
    )


def test_pods_of_successive_key_rings_accept_each_other_s_cookies(horizon, page):
    def pod(current, **fallbacks):
        env = {
            f"HORIZON_SECRET_KEY_{name.upper()}": fallbacks.get(name, "")
            for name in ("next", "previous")
        }
        return horizon(
            {"keyRotation": {"graceSeconds": 60}}, {"key": {"secret-key": current}}, env
        ).url

    before, staged, promoted, after = (
        pod("old"),
        pod("old", next="new"),
        pod("new", previous="old"),
        pod("new"),
    )
    log_in(page, before)
    old_cookies = page.context.cookies()
    for url in (staged, before, staged, promoted, staged, promoted, after, promoted, after):
        assert is_logged_in(page, url)
    drop_session(page)
    page.context.add_cookies(old_cookies)
    assert not is_logged_in(page, after)


@pytest.mark.parametrize("uwsgi", [{"threads": 2}, {"requestTimeoutSeconds": 15}])
def test_a_thread_or_the_timeout_keeps_a_silent_keystone_from_blocking_the_pod(horizon, uwsgi):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        spec = {"keystoneEndpoint": f"http://127.0.0.1:{silent.getsockname()[1]}/v3"}
        pod = horizon(spec | {"uwsgi": {"processes": 1} | uwsgi})
        token, login = "t" * 32, http.client.HTTPConnection("localhost", pod.port)
        form = f"csrfmiddlewaretoken={token}&username=admin&password=secret&region=default"
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "Cookie": f"csrftoken={token}",
        }
        login.request("POST", "/auth/login/", form, headers)
        # The pod's own check of Keystone connects too.
        held = [silent.accept()[0]]
        while b"POST" not in held[-1].recv(4):
            held.append(silent.accept()[0])
        assert pod.request("/auth/login/").status == 200
        assert ("HARAKIRI" in pod.log) == ("requestTimeoutSeconds" in uwsgi)
