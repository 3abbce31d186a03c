"""Stand-ins for the APIs of Heat, Octavia, Designate and Manila. Each lists one thing, and no more."""

import contextlib
import http.server
import json
import threading
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import stack

PLUGINS = [{"name": name} for name in ("heat", "octavia", "designate", "manila")]
# Each panel, and the name of the one thing that it lists.
PANELS = {
    "/project/stacks/": "web-stack",
    "/project/load_balancer": "web-balancer",
    "/project/dnszones/": "example.test.",
    "/project/shares/": "web-share",
}
SLOW_PANEL = "/project/template_versions/"

TIME = "2026-01-01T00:00:00Z"
STACK = {"id": "1", "stack_name": "web-stack", "stack_status": "CREATE_COMPLETE"}
STACK |= {"creation_time": TIME, "updated_time": TIME}
BALANCER = {"id": "1", "name": "web-balancer", "vip_address": "192.0.2.1"}
BALANCER |= {"operating_status": "ONLINE", "provisioning_status": "ACTIVE"}
ZONE = {"id": "1", "name": "example.test.", "type": "PRIMARY", "status": "ACTIVE"}
SHARE = {"id": "1", "name": "web-share", "status": "available", "size": 1, "share_proto": "NFS"}
SHARE |= {"metadata": {}, "description": "", "share_network_id": None, "share_group_id": None}
SHARE |= {"is_public": False, "snapshot_support": False, "links": []}
LIMITS = {"maxTotalShares": 9, "totalSharesUsed": 1}
LIMITS |= {"maxTotalShareGigabytes": 9, "totalShareGigabytesUsed": 1}
ANSWERS: dict[str, object] = {
    "stacks": [STACK],
    "loadbalancers": [BALANCER],
    "zones": [ZONE],
    "shares": [SHARE],
    "limits": {"absolute": LIMITS, "rate": []},
}


@contextlib.contextmanager
def cloud(keystone: str, host: str, slow_seconds: float = 0) -> Iterator[threading.Semaphore]:
    """Puts them into the catalog. Gives a semaphore that counts the requests of `SLOW_PANEL`."""
    slow_requests = threading.Semaphore(0)

    class Api(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            service, *rest = urlsplit(self.path).path.strip("/").removesuffix("/detail").split("/")
            if len(rest) < 2:
                link = {"rel": "self", "href": f"{url}/{service}/v2"}
                answer: object = {
                    "versions": [{"id": "v2.0", "status": "CURRENT", "links": [link]}]
                }
            else:
                listed = rest[-1].replace("-", "_")
                is_a_further_page = "marker=" in self.path
                answer = {listed: [] if is_a_further_page else ANSWERS.get(listed, [])}
                if listed == "template_versions":
                    slow_requests.release()
                    time.sleep(slow_seconds)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            pass

    with http.server.ThreadingHTTPServer((host, 0), Api) as server:
        url = f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        services = {"orchestration": f"{url}/heat/v1", "sharev2": f"{url}/manila/v2"}
        services |= {"load-balancer": f"{url}/octavia", "dns": f"{url}/designate"}
        services |= {"network": f"{url}/neutron", "shared-file-system": f"{url}/manila/v2"}
        try:
            with stack.in_catalog(keystone, services):
                yield slow_requests
        finally:
            server.shutdown()
