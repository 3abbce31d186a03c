"""What a pod finds out about its own dashboard: its public addresses, and its users' errors."""

import base64
import http.server
import socket
import ssl
import threading
import urllib.request

import pytest
import stack
from stack import free_port, log_in
from test_login_check import CHECK, check

VOLUMES = "/project/volumes/"
THROWS = {"settingsSnippets": [{"from": {"name": "site", "key": "site.py"}}]}
# For whoever is logged in, and for anybody on one path.
SITE = """
import sys, types
def middleware(next_handler):
    def handle(request):
        if request.path == "/throw/" or request.user.is_authenticated and "api_access" in request.path:
            raise KeyError(request.COOKIES)
        return next_handler(request)
    return handle
sys.modules["ours"] = types.SimpleNamespace(middleware=middleware)
MIDDLEWARE = [*MIDDLEWARE, "ours.middleware"]
"""


@pytest.fixture
def answering(cleanup):
    """Starts a server that gives every request one answer, and gives its origin."""

    def start(status, location=None):
        class Answer(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(status)
                if location:
                    self.send_header("Location", location + self.path)
                self.end_headers()

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Answer)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cleanup.callback(server.shutdown)
        return f"http://localhost:{server.server_port}"

    return start


def scrape(pod):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(f"http://127.0.0.1:{pod.metrics_port}/metrics").read().decode()


def totals(pod):
    """The requests and the errors."""
    return [sum(bucket[column] for bucket in pod.report()["traffic"]) for column in (1, 2)]


def test_an_address_is_ok_only_if_it_leads_to_this_dashboard(
    horizon, tls_proxy, certificate, answering, cleanup
):
    sibling = horizon()
    stranger = horizon(objects={"key": {"secret-key": "another"}})
    silent = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    with_tls = f"https://localhost:{tls_proxy(sibling.port)}"
    expected = {
        with_tls: "ok",
        answering(308, with_tls): "ok",
        stranger.url: "foreign",
        # Django refuses this name.
        f"http://127.0.0.1:{sibling.port}": "foreign",
        answering(404): "foreign",
        answering(401): "guarded",
        answering(302, f"http://127.0.0.1:{free_port()}"): "guarded",
        f"http://localhost:{free_port()}": "unreachable",
        f"http://localhost:{silent.getsockname()[1]}": "unreachable",
    }
    found = dict(horizon(origins=list(expected)).checked()["addresses"])
    assert {origin: result["outcome"] for origin, result in found.items()} == expected
    served = base64.b64decode(found[with_tls]["certificate"])
    assert served == ssl.PEM_cert_to_DER_cert(certificate["tls.crt"])


def test_the_errors_of_logged_in_users_are_added_up_over_a_template_s_pods(horizon, page):
    def start(template):
        env = {"HORIZON_POD_TEMPLATE": f"{template}-{sibling_of}"}
        return horizon(THROWS, {"site": {"site.py": SITE}}, env)

    sibling_of = free_port()
    pod, sibling, newer = start("a"), start("a"), start("b")
    for _ in range(5):
        assert pod.request("/throw/").status == 500
    log_in(page, pod.url)
    for url in (pod.url, pod.url, sibling.url):
        assert page.request.get(f"{url}/project/api_access/").status == 500
    for one in (pod, sibling):
        stack.wait_for("the errors", lambda one=one: totals(one)[1] == 3)
        assert totals(one)[0] > 3
        assert one.report()["last_error"].startswith("KeyError in openstack_dashboard.settings")
    assert totals(newer) == [0, 0]

    text = scrape(pod)
    assert 'horizon_dashboard_requests_total{code="5xx",user="anonymous"} 5\n' in text
    assert 'horizon_dashboard_requests_total{code="5xx",user="logged_in"} 2\n' in text
    assert "/" not in text and "session" not in text + str(pod.report())
    # The public gets neither.
    assert pod.request("/metrics").status == 404
    guess = pod.request("/auth/login/", **{"X-Horizon-Report-Token": "0" * 64})
    assert b"traffic" not in guess.read()


def test_a_red_message_counts_and_fails_the_login_check_with_its_service(horizon, page, keystone):
    dead = f"http://127.0.0.1:{free_port()}/v3"
    with stack.in_catalog(keystone, {"volumev3": dead, "block-storage": dead}):
        pod = horizon({"loginCheck": CHECK["loginCheck"] | {"pages": [VOLUMES]}})
        reason, message = check(pod)
        assert reason == "PageFailed" and "cinder" in message, message
        assert totals(pod) == [0, 0]

        log_in(page, pod.url)
        assert page.request.get(pod.url + VOLUMES).status == 200
    stack.wait_for("the error", lambda: totals(pod)[1] == 1)
    assert pod.report()["last_error"] == "a red message about cinder"
    assert 'horizon_dashboard_api_errors_total{service="cinder"} 1\n' in scrape(pod)
