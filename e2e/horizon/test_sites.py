"""What real sites have, on a real Horizon: prefixes, IPv6, assigned users, proxies and SSO."""

import json
import re
import secrets
from urllib.parse import parse_qs, urlsplit

import pytest
import stack
from stack import drop_session, free_port, is_logged_in, log_in
from test_login_check import CHECK, check

SSO = {"enabled": True, "choices": [{"id": "openid", "label": "OpenID"}]}
GATEWAY = {"hostname": "localhost", "parentRef": {"name": "public"}}


def test_pages_links_assets_and_checks_are_all_under_the_prefix(horizon, page):
    icon = {"branding": {"favicon": {"name": "files", "key": "icon"}}}
    spec = {"pathPrefix": "/dashboard", "keystoneCheck": True} | icon | CHECK
    pod = horizon(spec, {"files": {"icon": "our icon"}})
    answers = []
    page.on("response", lambda answer: answers.append((urlsplit(answer.url).path, answer.status)))
    page.goto(f"{pod.url}/dashboard/")
    page.fill("input[name=username]", "admin")
    page.fill("input[name=password]", stack.PASSWORD)
    with page.expect_navigation():
        page.click("#loginBtn")
    assert is_logged_in(page, f"{pod.url}/dashboard")
    page.wait_for_load_state("networkidle")

    assert [path for path, _ in answers if not path.startswith("/dashboard/")] == []
    assets = {path: status for path, status in answers if "/static/" in path}
    styles = "".join(pod.request(path).read().decode() for path in assets if path.endswith(".css"))
    # The styles name Bootstrap's fonts too, which Horizon neither ships nor uses.
    fonts = re.findall(r'url\("(/[^"]*/fa-[^"]*\.woff2)', styles)
    assert fonts and {pod.request(font).status for font in fonts} == {200}
    assert set(assets.values()) <= {200, 304}
    links = page.locator("a[href^='/']").evaluate_all("all => all.map(a => a.pathname)")
    assert links and all(link.startswith("/dashboard/") for link in links)
    favicon = page.locator("link[rel~=icon]").first.get_attribute("href")
    assert pod.request(favicon).read() == b"our icon"
    assert pod.checked("/dashboard/auth/login/")["keystone"] == {"outcome": "ok"}
    assert check(pod)[0] == "LoggedIn"


def test_single_sign_on_returns_to_the_gateway_s_path(horizon):
    redirect = {"WEBSSO_DEFAULT_REDIRECT": True, "WEBSSO_DEFAULT_REDIRECT_PROTOCOL": "openid"}
    redirect["WEBSSO_DEFAULT_REDIRECT_REGION"] = "https://keystone.example.com/v3"
    gateway = GATEWAY | {"path": "/dashboard"}
    pod = horizon({"gateway": gateway, "websso": SSO, "extraConfig": redirect})
    answer = pod.request("/dashboard/auth/login/", **{"X-Forwarded-Proto": "https"})
    target = urlsplit(answer.headers["Location"])
    assert (answer.status, target.hostname) == (302, "keystone.example.com")
    assert parse_qs(target.query)["origin"] == ["https://localhost/dashboard/auth/websso/"]


def test_a_login_works_over_ipv6(horizon, page):
    pod = horizon(address="::1")
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)
    assert page.reload().server_addr()["ipAddress"].strip("[]") == "::1"


@pytest.mark.parametrize("prefix", ["", "/dashboard"])
def test_a_login_works_as_an_assigned_user_with_a_read_only_root(horizon, page, prefix):
    probe = "import os\nprint('uid', os.getuid(), 'may write', os.access(__file__, os.W_OK))\n"
    file = {"path": "/etc/site/sitecustomize.py", "from": {"name": "files", "key": "probe"}}
    spec = {"deployment": {"podSecurityContext": {}}, "extraFiles": [file]}
    spec |= {"pathPrefix": prefix or "/"}
    objects, env = {"files": {"probe": probe}}, {"PYTHONUNBUFFERED": "1"}
    pod = horizon(spec, objects, env, site="etc/site", jail=True)
    log_in(page, pod.url + prefix)
    assert is_logged_in(page, pod.url + prefix)
    assert "uid 1000680000 may write False" in pod.log


def test_the_table_of_files_does_not_follow_the_runtime_s_limit(horizon):
    assert re.findall(r"detected max file descriptor number: (\d+)", horizon().log) == ["16384"]


def test_sessions_are_kept_in_memcached_over_tls_only_if_it_is_trusted(
    horizon, page, folder, certificate, cleanup
):
    tls = ["-Z", "-o", f"ssl_chain_cert={folder}/tls.crt,ssl_key={folder}/tls.key"]
    server = cleanup.enter_context(stack.memcached(folder, "127.0.0.1", free_port(), *tls))
    for given, works in (({"caBundleRef": {"name": "ca", "key": "tls.crt"}}, True), ({}, False)):
        spec = {"cache": {"servers": [server], "tls": given}, "session": {"storage": "cache"}}
        pod = horizon(spec | CHECK, {"ca": certificate})
        assert check(pod)[0] == ("LoggedIn" if works else "LoginFailed")


@pytest.mark.parametrize(
    ("trusted", "forwarded", "client"),
    [
        (["127.0.0.0/8", "10.0.0.0/8"], "203.0.113.9, 198.51.100.7, 10.1.1.1", "198.51.100.7"),
        (["127.0.0.1"], "%(uri) junk", "127.0.0.1"),
        (["10.0.0.0/8"], "198.51.100.7", "127.0.0.1"),
    ],
)
def test_the_log_names_the_client_only_on_a_trusted_proxy_s_word(
    horizon, trusted, forwarded, client
):
    pod = horizon({"trustedProxies": trusted})
    for path in ("/static/dashboard/img/logo.svg", "/auth/login/?marked"):
        pod.request(path, **{"X-Forwarded-For": forwarded}).read()
    stack.wait_for("the log", lambda: "?marked" in pod.log)
    assert f"\n{client} GET /auth/login/?marked" in pod.log
    assert f"\n{client} GET /static/dashboard/img/logo.svg" in pod.log


def test_a_setting_from_a_secret_keeps_the_order_of_its_keys(horizon, page):
    name, order = "IMAGE_CUSTOM_PROPERTY_TITLES", ["z", "a", "m"]
    setting = {"name": name, "secretKeyRef": {"name": "s", "key": "k"}, "format": "json"}
    spec = {"extraConfigFrom": [setting], "extraConfig": {"REST_API_REQUIRED_SETTINGS": [name]}}
    pod = horizon(spec, {"s": {"k": json.dumps(dict.fromkeys(order, ""))}})
    log_in(page, pod.url)
    ajax = {"X-Requested-With": "XMLHttpRequest"}
    assert list(page.request.get(f"{pod.url}/api/settings/", headers=ajax).json()[name]) == order


def test_a_large_catalog_logs_in_with_no_option_and_its_session_ends_at_the_logout(
    horizon, page, keystone, cleanup
):
    urls = {f"type-{n}": f"http://127.0.0.1:1/{secrets.token_hex(16)}" for n in range(45)}
    cleanup.enter_context(stack.in_catalog(keystone, urls))
    pod, another = horizon(), horizon({"image": {"repository": "horizon", "tag": "2026.2"}})
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url) and is_logged_in(page, another.url)
    copied = page.context.cookies()
    assert any(cookie["value"].startswith("cached-") for cookie in copied)
    with page.expect_navigation():
        page.locator("form[action*=logout]").first.evaluate("it => it.submit()")
    page.context.add_cookies(copied)
    assert not is_logged_in(page, pod.url)


def test_a_balancer_without_hostnames_answers_at_any_address(horizon):
    balancer = {"service": {"type": "LoadBalancer"}}
    assert horizon(balancer).request("/auth/login/", "192.0.2.7:8080").status == 200
    named = horizon(balancer | {"hostnames": ["cloud.example.com"]})
    assert named.request("/auth/login/", "192.0.2.7:8080").status == 400


def test_a_secret_s_accent_works_in_an_image_without_a_locale(horizon, page):
    setting = {"name": "SITE_BRANDING", "secretKeyRef": {"name": "key", "key": "name"}}
    objects = {"key": {"secret-key": "cl\u00e9", "name": "Caf\u00e9"}}
    pod = horizon({"extraConfigFrom": [setting]}, objects, {"LANG": "", "LC_ALL": "C"})
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url) and page.title().endswith("Caf\u00e9")


@pytest.mark.parametrize("ending", ["", "/v3/"])
def test_single_sign_on_completes_keystone_s_url(horizon, ending):
    pod = horizon({"websso": SSO | {"keystoneURL": f"https://keystone.example.com{ending}"}})
    token = "t" * 32
    headers = {"Content-Type": "application/x-www-form-urlencoded", "Cookie": f"csrftoken={token}"}
    form = f"csrfmiddlewaretoken={token}&auth_type=openid&region=default"
    target = pod.request("/auth/login/", body=form, **headers).headers["Location"]
    assert target.startswith("https://keystone.example.com/v3/auth/OS-FEDERATION/websso/openid?")


def test_regions_that_share_a_keystone_each_get_their_own_endpoints(
    horizon, page, keystone, cleanup
):
    names = ["North", "South"]
    for name in names:
        cleanup.enter_context(
            stack.in_catalog(keystone, {"dns": f"http://127.0.0.1:1/{name}"}, name)
        )
    pod = horizon({"regions": [{"name": name, "keystoneEndpoint": keystone} for name in names]})
    for name in ("South", "North"):
        drop_session(page)
        log_in(page, pod.url, region=name)
        page.goto(f"{pod.url}/project/api_access/")
        assert [one for one in names if f"127.0.0.1:1/{one}" in page.content()] == [name]


def test_memcached_gets_a_client_certificate(horizon, folder, certificate, cleanup):
    options = f"ssl_chain_cert={folder}/tls.crt,ssl_key={folder}/tls.key"
    options += f",ssl_ca_cert={folder}/tls.crt,ssl_verify_mode=2"
    server = cleanup.enter_context(
        stack.memcached(folder, "127.0.0.1", free_port(), "-Z", "-o", options)
    )
    trusting = {"caBundleRef": {"name": "tls", "key": "tls.crt"}}
    for given, works in (({"clientCertificate": {"secretName": "tls"}}, True), ({}, False)):
        spec = {"cache": {"servers": [server], "tls": trusting | given}}
        pod = horizon(spec | {"session": {"storage": "cache"}} | CHECK, {"tls": certificate})
        assert (check(pod)[0] == "LoggedIn") == works
