"""The login check's script, as its Job runs it, on a real Horizon and Keystone."""

import contextlib
import json
import socket
import sqlite3
import subprocess
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import stack
from stack import PASSWORD, free_port

PAGE = "/project/api_access/"
CHECK = {"loginCheck": {"credentialsSecretRef": {"name": "probe"}, "pages": [PAGE]}}
GATEWAY = {"gateway": {"hostname": "cloud.example.com", "parentRef": {"name": "public"}}}


def check(pod, told=None, **secret):
    """Gives the reason and the message. Only the address and the paths move."""
    [container] = pod.children["Job"]["spec"]["template"]["spec"]["containers"]
    folder = Path(tempfile.mkdtemp(dir=pod.root))
    secret = {"username": "admin", "password": PASSWORD} | secret
    for key, value in secret.items():
        (folder / key).write_text(value)
    orders = json.loads(container["env"][0]["value"].replace('"/etc/', f'"{pod.root}/etc/'))
    orders |= {"port": pod.port, "credentials": str(folder), "result": str(folder / "result")}
    orders |= {"settling_seconds": 0} | (told or {})
    env = {
        "PATH": str(pod.image.venv / "bin"),
        "DASH_SERVICE_HOST": "127.0.0.1",
        "LOGIN_CHECK": json.dumps(orders),
    }
    output = subprocess.run(
        container["command"], env=env, check=True, capture_output=True, text=True
    )
    assert output.stderr == "" and secret["password"].strip() not in output.stdout
    result = json.loads((folder / "result").read_text())
    return result["reason"], result["message"]


def bad_passwords(folder, user):
    query = "select failed_auth_count from local_user where name = ?"
    return sqlite3.connect(folder / "keystone.db").execute(query, [user]).fetchone()[0]


def test_a_sound_dashboard_passes_and_is_logged_out_of(horizon):
    pod = horizon(CHECK)
    assert check(pod) == ("LoggedIn", f"logged in, opened {PAGE} and logged out")
    stack.wait_for("the logout", lambda: 'Logging out user "admin"' in pod.log)
    assert check(pod, password=f"\N{BYTE ORDER MARK}{PASSWORD}\r\n")[0] == "LoggedIn"


def test_a_wrong_default_domain_is_named(horizon):
    pod = horizon(CHECK | {"loginDomain": "corp"})
    reason, message = check(pod)
    assert reason == "CredentialsRefused" and "in the domain corp" in message
    assert check(pod, domain="Default")[0] == "WrongDomain"
    assert check(pod, username="alice", domain="corp")[0] == "LoggedIn"


def test_each_wrong_keystone_endpoint_has_its_cause(horizon, keystone, tls_proxy, certificate):
    private = f"https://127.0.0.1:{tls_proxy(urlsplit(keystone).port)}/v3"
    bundle = {"caBundleRef": {"name": "ca", "key": "tls.crt"}}
    for url, more, reason in (
        (f"http://127.0.0.1:{free_port()}/v3", {}, "KeystoneUnreachable"),
        (keystone.replace("/v3", "/identity/v3"), {}, "NotKeystone"),
        (private, {}, "KeystoneUntrusted"),
        (private, bundle, "LoggedIn"),
    ):
        pod = horizon(CHECK | {"keystoneEndpoint": url} | more, {"ca": certificate})
        assert check(pod)[0] == reason, url


def test_a_dead_memcached_fails_only_sessions_that_are_kept_in_it(horizon):
    dead = CHECK | {"cache": {"servers": [f"127.0.0.1:{free_port()}"]}}
    in_cache = {"session": {"storage": "cache"}}
    reason, message = check(horizon(dead | in_cache))
    assert reason == "SessionNotKept" and "no server of the session store answers" in message
    assert check(horizon(dead))[0] == "LoggedIn"
    assert check(horizon(CHECK | in_cache))[0] == "LoggedIn"


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            {"policyFiles": [{"service": "identity", "from": {"name": "files", "key": "policy"}}]},
            "answers 500",
        ),
        (
            {"extraConfig": {"HORIZON_CONFIG": {"help_url": "https://help.example.com/"}}},
            "redirects without end",
        ),
        ({"loginCheck": CHECK["loginCheck"] | {"pages": ["/nowhere/"]}}, "/nowhere/ answers 404"),
    ],
)
def test_a_page_that_fails_after_the_login_is_named(horizon, fault, words):
    reason, message = check(
        horizon(CHECK | fault, {"files": {"policy": "admin_required: rule:admin_required"}})
    )
    assert reason == "PageFailed" and words in message, message


def test_a_check_costs_one_try_of_the_three_that_lock_an_account(horizon, keystone, folder):
    stack.add_user(keystone, "bob")
    pod = horizon(CHECK)
    for tries in (1, 2):
        assert check(pod, username="bob", password="mistyped")[0] == "CredentialsRefused"
        assert bad_passwords(folder, "bob") == tries
    assert check(pod, username="bob")[0] == "LoggedIn"
    # The lockout is real.
    for _ in range(3):
        check(pod, username="bob", password="mistyped")
    assert check(pod, username="bob")[0] == "CredentialsRefused"

    stack.add_user(keystone, "idle", role=None)
    assert check(pod, username="idle")[0] == "NoProject"


def test_a_refusal_is_one_even_where_only_the_dashboard_may_reach_keystone(horizon, keystone):
    stack.add_user(keystone, "carol")
    fenced_off = {"keystone": f"http://127.0.0.1:{free_port()}/v3"}
    reason, message = check(horizon(CHECK), fenced_off, username="carol", password="mistyped")
    assert reason == "CredentialsRefused" and "second factor" in message


def dropping(cleanup, port, is_dropped):
    """Relays to a port, but for the connections whose first bytes `is_dropped` takes."""
    server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))

    def copy(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def relay():
        with contextlib.suppress(OSError):
            while client := server.accept()[0]:
                if is_dropped(client.recv(100, socket.MSG_PEEK)):
                    client.close()
                    continue
                backend = socket.create_connection(("127.0.0.1", port))
                for ends in ((client, backend), (backend, client)):
                    threading.Thread(target=copy, args=ends, daemon=True).start()

    threading.Thread(target=relay, daemon=True).start()
    return server.getsockname()[1]


def test_it_waits_for_a_network_that_comes_late(horizon, cleanup):
    pod, drops = horizon(CHECK), iter([True] * 3)
    late = dropping(cleanup, pod.port, lambda _: next(drops, False))
    assert check(pod, {"port": late})[0] == "LoggedIn"
    assert check(pod, {"port": free_port(), "network_seconds": 1})[0] == "ConnectionFailed"


def test_a_connection_that_keystone_drops_is_not_taken_for_a_missing_role(
    horizon, keystone, cleanup
):
    drops = []

    def is_dropped(start):
        is_of_the_login = b"/auth/" in start or b"/projects" in start
        return is_of_the_login and drops and drops.pop(0)

    port = dropping(cleanup, urlsplit(keystone).port, is_dropped)
    pod = horizon(CHECK | {"keystoneEndpoint": f"http://127.0.0.1:{port}/v3"})
    stack.add_user(keystone, "dave")
    # The first request has the password. The others ask for domains, projects and their tokens.
    for passed in range(1, 4):
        drops += [False] * passed + [True]
        assert check(pod, username="dave")[0] == "LoggedIn" and not drops


def test_it_passes_behind_a_gateway_with_pod_tls_and_sso(horizon, certificate):
    choices = [{"id": "corp", "label": "Corp"}]
    sso = {"websso": {"enabled": True, "choices": choices, "initialChoice": "corp"}}
    for spec in (GATEWAY | sso, {"tls": {"secretName": "tls"}}):
        assert check(horizon(CHECK | spec, {"tls": certificate}))[0] == "LoggedIn"


def test_it_passes_under_a_path_prefix_that_the_gateway_strips(horizon):
    settings = {
        "WEBROOT": "/dashboard/",
        "FORCE_SCRIPT_NAME": "/dashboard",
        "STATIC_URL": "/static/",
        "COMPRESS_OFFLINE": False,
        "COMPRESS_ENABLED": False,
        "COMPRESS_PRECOMPILERS": [],
    }
    pages = {"loginCheck": CHECK["loginCheck"] | {"pages": [PAGE, f"/dashboard{PAGE}"]}}
    pod = horizon(GATEWAY | pages | {"extraConfig": settings})
    assert 'action="/dashboard/auth/login/"' in pod.request("/auth/login/").read().decode()
    assert check(pod)[0] == "LoggedIn"


@pytest.mark.parametrize("dropdown", [False, True])
def test_it_chooses_the_secret_s_domain_or_else_the_default(horizon, dropdown):
    choices = [{"name": "Default", "label": "Local"}, {"name": "corp", "label": "Corporate"}]
    domains = {"enabled": True, "domainDropdown": dropdown, "domainChoices": choices}
    pod = horizon(CHECK | {"multiDomain": domains})
    assert check(pod)[0] == "LoggedIn"
    assert check(pod, username="alice", domain="corp")[0] == "LoggedIn"
    assert check(pod, domain="other")[0] == ("WrongDomain" if dropdown else "CredentialsRefused")


def test_it_chooses_the_secret_s_region(horizon, keystone):
    regions = [
        {"name": "North", "keystoneEndpoint": f"http://127.0.0.1:{free_port()}/v3"},
        {"name": "South", "keystoneEndpoint": keystone},
    ]
    pod = horizon(CHECK | {"regions": regions})
    assert check(pod, region="South")[0] == "LoggedIn"
    assert check(pod, region="North")[0] == "KeystoneUnreachable"
    assert check(pod, region="West")[0] == "UnknownRegion"
