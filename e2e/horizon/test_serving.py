"""What a browser fetches, and what it meets while pods come and go."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import acme
import layouts
import stack
import stand_ins
from stack import drop_session, free_port, log_in


def session_of(page):
    return "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in page.context.cookies())


def test_a_first_visit_is_compressed_and_the_next_page_fetches_nothing_again(horizon, page):
    pod = horizon()

    def scripts_and_styles(visit):
        """As the pod's own log has them: each path, and the bytes that were sent."""
        start = len(pod.log)
        visit()
        page.wait_for_load_state("networkidle")
        return re.findall(r"GET (/(?:static|i18n)/\S+) => generated (\d+) bytes", pod.log[start:])

    first = scripts_and_styles(lambda: page.goto(f"{pod.url}/auth/login/"))
    sent = sum(int(size) for path, size in first if re.search(r"\.css|\.js|/js/", path))
    print("first visit:", sent, first)
    assert 300_000 < sent <= 2_900_000 / 4
    after_login = scripts_and_styles(lambda: log_in(page, pod.url))
    assert not {path for path, _ in first} & {path for path, _ in after_login}
    assert scripts_and_styles(lambda: page.goto(f"{pod.url}/identity/users/")) == []


def test_an_asset_is_the_same_in_each_encoding_and_nothing_else_is_served(horizon):
    pod, path = horizon(), "/static/horizon/lib/jquery/jquery.js"
    plain, packed = pod.request(path), pod.request(path, **{"Accept-Encoding": "br, gzip"})
    assert plain.read() == gzip.decompress(packed.read())
    assert "javascript" in plain.headers["Content-Type"]
    assert not pod.request(path, **{"Accept-Encoding": "gzip;q=0"}).headers["Content-Encoding"]
    assert pod.request(path, **{"If-None-Match": plain.headers["ETag"]}).status == 304
    for name in ("../bin/uwsgi", "%2e%2e/bin/uwsgi", "/bin/sh", "dashboard", "%00", "x" * 5000):
        assert pod.request(f"/static/{name}").status == 404, name


def test_pods_of_two_versions_serve_each_other_s_assets_also_once_one_has_gone(
    horizon, release, tmp_path
):
    [other] = set(stack.RELEASES) - {release}
    old = horizon()
    spec = acme.SPEC | {"plugins": stand_ins.PLUGINS, "image": {"repository": "new", "tag": other}}
    new = horizon(
        spec, {"acme": {"tar": acme.archive()}}, on=layouts.imitate("ours", other, tmp_path / "new")
    )

    def assets_of(pod):
        html = pod.request("/auth/login/").read().decode()
        paths = set(re.findall(r'(?:src|href)="(/static/[^"]+)"', html))
        return {path: pod.request(path).read() for path in paths}

    of_old, of_new = assets_of(old), assets_of(new)
    assert len(of_new.keys() - of_old.keys()) >= 4
    for path in of_new.keys() - of_old.keys():
        assert old.request(path).read() == of_new[path], path
    old.stop()
    for path in of_old.keys() - of_new.keys():
        assert new.request(path).read() == of_old[path], path


def test_without_the_cache_a_browser_is_sent_to_ask_again_a_few_times(horizon):
    pod = horizon({"cache": {"servers": [f"127.0.0.1:{free_port()}"]}})
    path, statuses = "/static/dashboard/js/output.0123456789ab.js", []
    while 404 not in statuses and len(statuses) < 20:
        answer = pod.request(path, Referer=pod.url)
        assert answer.headers["Cache-Control"] == "no-store"
        path = urljoin(path, answer.headers["Location"])
        statuses.append(answer.status)
    assert statuses == [307] * 8 + [404]


def test_a_stopping_pod_finishes_its_requests_and_those_that_wait(horizon, page, keystone, cleanup):
    slow_requests = cleanup.enter_context(stand_ins.cloud(keystone, "127.0.0.1", slow_seconds=4))
    spec = {"plugins": [{"name": "heat"}], "deployment": {"preStopSleepSeconds": 0}}
    for stop, count in ((lambda pod: pod.process.terminate(), 2), (lambda pod: pod.stop(), 4)):
        pod = horizon(spec)
        drop_session(page)
        log_in(page, pod.url)
        with ThreadPoolExecutor(count) as users:
            session = session_of(page)
            pages = [
                users.submit(pod.request, stand_ins.SLOW_PANEL, Cookie=session)
                for _ in range(count)
            ]
            assert slow_requests.acquire(timeout=60) and slow_requests.acquire(timeout=60)
            stop(pod)
            assert all(b"</html>" in answer.result().read() for answer in pages)


def test_a_page_may_take_70_seconds(horizon, page, keystone, cleanup):
    cleanup.enter_context(stand_ins.cloud(keystone, "127.0.0.1", slow_seconds=70))
    pod = horizon({"plugins": [{"name": "heat"}]})
    log_in(page, pod.url)
    assert page.goto(pod.url + stand_ins.SLOW_PANEL).status == 200
