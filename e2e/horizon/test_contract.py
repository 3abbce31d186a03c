"""The base contract's settings and command, on a real Horizon."""

import json
from urllib.parse import urlsplit

from stack import drop_session, free_port, is_logged_in, log_in, wait_for

GATEWAY = {"hostname": "dash.localhost", "parentRef": {"name": "public"}}


def test_a_password_login_reaches_the_identity_page(horizon, page):
    pod = horizon()
    assert not is_logged_in(page, pod.url)
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)
    assert pod.request("/auth/login/", Cookie="big=" + "x" * 20_000).status == 200
    assert pod.request("/auth/login/").headers["Connection"] == "close"


def test_behind_a_tls_proxy_the_login_works_and_cookies_are_secure(horizon, page, tls_proxy):
    pod = horizon({"gateway": GATEWAY})
    url = f"https://dash.localhost:{tls_proxy(pod.port)}"
    log_in(page, url)
    assert is_logged_in(page, url)
    secure = {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()}
    assert secure["sessionid"] and secure["csrftoken"]
    for host in ("dash", "dash.os", "dash.os.svc", "dash.os.svc.cluster.local", "dash.localhost"):
        assert pod.request("/auth/login/", host).status == 200
    assert pod.request("/auth/login/", "other.example.com").status == 400


def test_the_login_works_with_one_or_every_cache_server_down(horizon, page, memcached):
    dead = f"127.0.0.1:{free_port()}"
    for servers in ([memcached, dead], [dead]):
        pod = horizon({"cache": {"servers": servers}})
        drop_session(page)
        log_in(page, pod.url)
        assert is_logged_in(page, pod.url)


def test_the_sso_choice_redirects_to_the_public_keystone(horizon, page, keystone):
    public = keystone.replace("127.0.0.1", "localhost")
    label = 'Corp <b>"SSO"</b> \N{KEY}'
    websso = {"enabled": True, "choices": [{"id": "corp", "label": label}], "keystoneURL": public}
    websso["idpMapping"] = {"corp": {"identityProvider": "idp", "protocol": "openid"}}
    pod = horizon({"websso": websso})
    page.goto(f"{pod.url}/auth/login/")
    options = page.locator("select[name=auth_type] option").all_text_contents()
    assert [option.strip() for option in options] == ["Keystone Credentials", label]
    page.select_option("select[name=auth_type]", "corp", force=True)
    with page.expect_request(f"{public}/**") as redirect:
        page.click("#loginBtn")
    target = urlsplit(redirect.value.url)
    assert target.path == "/v3/auth/OS-FEDERATION/identity_providers/idp/protocols/openid/websso"
    assert target.query == f"origin={pod.url}/auth/websso/"
    log_in(page, pod.url)
    assert is_logged_in(page, pod.url)


def test_the_domain_dropdown_shows_its_choices_and_logs_in(horizon, page):
    choices = [{"name": "corp", "label": "Corporate"}, {"name": "Default", "label": "Local"}]
    pod = horizon(
        {"multiDomain": {"enabled": True, "domainDropdown": True, "domainChoices": choices}}
    )
    page.goto(f"{pod.url}/auth/login/")
    options = page.locator("select[name=domain] option").all_text_contents()
    assert [option.strip() for option in options] == ["Corporate", "Local"]
    log_in(page, pod.url, "alice", domain="Corporate")
    assert is_logged_in(page, pod.url)


def test_json_logs_keep_a_traceback_on_one_line_and_debug_shows_no_settings(horizon):
    pod = horizon({"logging": {"format": "json", "debug": True}})
    refusal = pod.request("/auth/login/", "other.example.com")
    assert refusal.status == 400 and b"SECRET_KEY" not in refusal.read()
    assert pod.request("/" + "x" * 9000).status == 404

    def record(part):
        lines = (json.loads(line) for line in pod.log.split("\n")[:-1] if line.startswith("{"))
        return next((line for line in lines if part in line["message"]), None)

    wait_for("the long line", lambda: record("x" * 9000))
    assert "Traceback" in record("Invalid HTTP_HOST")["exception"]
