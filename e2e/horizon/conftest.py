"""Runs what `horizon-operator render` gives as a kubelet would. Only paths and the port move."""

import contextlib
import datetime
import hashlib
import http.client
import http.server
import json
import os
import ssl
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

import layouts
import pytest
import stack
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

MAPPED = "::ffff:127.0.0.1"


@pytest.fixture(scope="session", params=stack.RELEASES)
def release(request):
    return request.param


@pytest.fixture
def image(release, tmp_path):
    """Gives an image of a layout. A test may change its files."""
    return lambda layout: layouts.imitate(
        layout, release, Path(tempfile.mkdtemp(dir=tmp_path), "i")
    )


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("backends")


@pytest.fixture(scope="session")
def certificate(folder):
    """A self-signed pair for loopback, by the keys of a TLS Secret."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    names = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName(names), False)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "tls.crt").write_bytes(signed.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return {part: (folder / part).read_text() for part in ("tls.crt", "tls.key")}


@pytest.fixture(scope="session")
def keystone(folder):
    """With the user alice in the domain corp as well."""
    with stack.keystone(folder, "127.0.0.1", stack.free_port()) as url:
        stack.add_user(url, "alice", "corp")
        yield url


@pytest.fixture(scope="session")
def memcached(folder):
    with stack.memcached(folder, "127.0.0.1", stack.free_port()) as address:
        yield address


@pytest.fixture(scope="session")
def browser():
    with stack.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with stack.new_page(browser) as page:
        yield page


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as cleanup:
        yield cleanup


@pytest.fixture
def tls_proxy(cleanup, folder, certificate):
    """Starts a proxy that ends TLS, as a gateway does, and gives its port."""

    def start(backend_port, headers=None):
        class Forward(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                sent = dict(self.headers) | {"X-Forwarded-Proto": "https"} | (headers or {})
                backend = http.client.HTTPConnection("127.0.0.1", backend_port)
                backend.request(self.command, self.path, body, sent)
                answer = backend.getresponse()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.read())

            do_POST = do_GET

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forward)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cleanup.callback(server.shutdown)
        return server.server_port

    return start


@dataclass
class Pod:
    port: int
    scheme: str
    root: Path
    process: subprocess.Popen
    children: dict
    address: str
    image: layouts.Image
    pre_stop: list
    metrics_port: int
    variables: dict

    @property
    def url(self):
        return f"{self.scheme}://localhost:{self.port}"

    @property
    def log(self):
        return (self.root / "log").read_text()

    def failure(self):
        """The termination message of a pod that doesn't start."""
        assert self.process.wait(45) == 22
        return (self.root / "tmp/termination-log").read_text()

    def report(self, path="/auth/login/"):
        """As the operator's probe gets it."""
        token = {"X-Horizon-Report-Token": hashlib.sha256(b"first").hexdigest()}
        return json.load(self.request(path, **token))

    def checked(self, path="/auth/login/"):
        """The results of checks that begin after this call."""
        asked = time.monotonic()

        def is_fresh():
            checked = self.report(path)["checked"]
            return checked and checked["age"] < time.monotonic() - asked

        stack.wait_for("the pod's checks", is_fresh)
        return self.report(path)["checked"]

    def stop(self):
        """As a kubelet does."""
        subprocess.run(self.pre_stop, check=True)
        self.process.terminate()
        assert self.process.wait(30) == 0

    def request(self, path, host="localhost", body=None, **headers):
        if self.scheme == "https":
            unverified = ssl._create_unverified_context()
            connection = http.client.HTTPSConnection(self.address, self.port, context=unverified)
        else:
            connection = http.client.HTTPConnection(self.address, self.port, timeout=90)
        connection.request("POST" if body else "GET", path, body, {"Host": host} | headers)
        return connection.getresponse()


def jailed(command, tmp):
    """As OpenShift runs it: a uid that no passwd file knows, and nothing to write to but /tmp."""
    script = (
        'mount --bind "$0" "$0" && for folder in / /tmp /var/tmp "$HOME" "$INSTALL"; do'
        ' mount -o remount,bind,ro "$(findmnt -nfo TARGET -T "$folder")" || exit; done &&'
        ' exec unshare --user --map-user=1000680000 --map-group=0 "$@"'
    )
    namespaces = ["unshare", "--user", "--map-root-user", "--mount"]
    return ["env", f"INSTALL={stack.INSTALL}", *namespaces, "sh", "-c", script, str(tmp), *command]


def render(spec):
    horizon = {"apiVersion": "horizon.openstack.c5c3.io/v1alpha1", "kind": "Horizon"}
    horizon |= {"metadata": {"name": "dash", "namespace": "os"}, "spec": spec}
    command = [os.environ["HORIZON_OPERATOR"], "render", "-f", "-", "-o", "json"]
    output = subprocess.check_output(command, input=json.dumps(horizon), text=True)
    return {child["kind"]: child for child in json.loads(output)["items"]}


def mounted_files(pod, objects):
    """The content of each file that the volumes bring, by its path in the container."""
    volumes, files = {one["name"]: one for one in pod["volumes"]}, {}
    for mount in pod["containers"][0]["volumeMounts"]:
        source = volumes[mount["name"]].get("secret") or volumes[mount["name"]].get("configMap")
        if source:
            data = objects[source.get("secretName") or source["name"]]
            for item in source.get("items") or [{"key": key, "path": key} for key in data]:
                inner = "" if "subPath" in mount else item["path"]
                files[str(Path(mount["mountPath"], inner))] = data[item["key"]]
    return files


@pytest.fixture
def horizon(cleanup, tmp_path, keystone, memcached, image):
    """Starts a pod for a spec. `objects` holds the Secrets and ConfigMaps, by name.

    The pod checks `origins` in place of the spec's public addresses, which are not ours to call.
    """
    our_image = image("ours")

    def start(
        spec=None,
        objects=None,
        env=None,
        wait=True,
        site="",
        address=MAPPED,
        jail=False,
        on=None,
        origins=(),
    ):
        on = on or our_image
        base = {"image": {"repository": "horizon", "tag": "2026.1"}, "keystoneEndpoint": keystone}
        base |= {"cache": {"servers": [memcached]}, "secretKeyRef": {"name": "key"}}
        children = render(base | (spec or {}))
        pod = children["Deployment"]["spec"]["template"]["spec"]
        [container] = pod["containers"]
        root, port = Path(tempfile.mkdtemp(dir=tmp_path)), stack.free_port()

        def moved(text):
            for assets in (layouts.COBALTCORE_S_ASSETS, layouts.LOCI_S_ASSETS):
                found = on.venv / "horizon-static" if assets == on.assets_at else root / "missing"
                text = text.replace(assets, str(found))
            text = text.replace("/tmp/horizon-static", f"{root}/tmp/horizon-static")
            text = text.replace("/dev/termination-log", f"{root}/tmp/termination-log")
            # Where it would listen on every address, it gets the loopback one of that family.
            text = text.replace("[::]:8080", f"[{address}]:{port}")
            text = text.replace(":8080", f"127.0.0.1:{port}").replace(" 8080", f" {port}")
            return text.replace("/etc/", f"{root}/etc/")

        settings = children["ConfigMap"]
        ours = {key: moved(text) for key, text in settings["data"].items()}
        metrics_port = stack.free_port()
        if "horizon_pod.spec.json" in ours:
            told = json.loads(ours["horizon_pod.spec.json"])
            told |= {"public_origins": origins, "metrics_address": f"127.0.0.1:{metrics_port}"}
            ours["horizon_pod.spec.json"] = json.dumps(told)
        objects = {"key": {"secret-key": "first"}, settings["metadata"]["name"]: ours} | (
            objects or {}
        )
        files = {moved(path): content for path, content in mounted_files(pod, objects).items()}
        # In place of the image's link to the settings.
        files[f"{root}/local/__init__.py"] = ""
        files[f"{root}/local/local_settings.py"] = ours["local_settings.py"]
        for path, content in files.items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
        (root / "tmp").mkdir()

        is_earlier = "horizon_pod.spec.json" not in ours
        variables = {
            "PYTHONPATH": f"{root if is_earlier else on.packages}:{root / (site or 'site')}",
            "PATH": f"{on.venv / 'bin'}:{os.environ['PATH']}",
            "TMPDIR": str(root / "tmp"),
            "HOME": "/" if jail else str(root),
        }
        # The image has no such variables, and they would outrank caBundleRef.
        variables |= {"REQUESTS_CA_BUNDLE": "", "CURL_CA_BUNDLE": ""}
        for variable in container["env"]:
            [source] = variable["valueFrom"].values()
            if "fieldPath" in source:
                variables[variable["name"]] = hashlib.sha256(bytes(root)).hexdigest()[:10]
            else:
                variables[variable["name"]] = objects[source["name"]][source["key"]]

        command = [moved(word) for word in container["command"]]
        if jail:
            command = jailed(command, root / "tmp")
        process = cleanup.enter_context(
            stack.running(command, root / "log", **variables | (env or {}))
        )
        probe = container["readinessProbe"]["httpGet"]
        scheme, reached_at = probe.get("scheme", "HTTP").lower(), address.removeprefix("::ffff:")
        pre_stop = [moved(word) for word in container["lifecycle"]["preStop"]["exec"]["command"]]
        started = Pod(
            port, scheme, root, process, children, reached_at, on, pre_stop, metrics_port, variables
        )
        cleanup.callback(lambda: print(started.log[-4000:]))
        if wait:
            stack.wait_for("uWSGI", lambda: process.poll() or started.request("/static/"))
            assert started.request(probe["path"], probe["httpHeaders"][0]["value"]).status < 400
        return started

    return start
