"""Logs in to a dashboard as a browser does, opens some pages, and logs out.

It runs in the dashboard's image, so it uses only the standard library. The variable LOGIN_CHECK
holds its orders. Its result holds no value of the Secret and no text of a page.
"""

import contextlib
import http.client
import json
import os
import socket
import ssl
import time
from dataclasses import dataclass, field
from html.parser import HTMLParser
from http.cookies import SimpleCookie
from pathlib import Path
from urllib.parse import quote, urlencode, urljoin, urlsplit

LOGIN = "/auth/login/"
LOGOUT = "/auth/logout/"
# Horizon says these only once Keystone has taken the password.
NO_PROJECT = "not authorized for any projects"
NO_LIST = "Unable to retrieve authorized"
MOST_REDIRECTS = 10
MOST_PAGE_BYTES = 4 << 20
# A browser drops a larger cookie without a word.
MOST_COOKIE_BYTES = 4096
PROBE_SECONDS = 5
# From template version 3, the pods name the service behind a red message in it.
FAILED_API_HEADER = "X-Horizon-Failed-API"


@dataclass
class Orders:
    service: str
    port: int
    tls: bool
    origin: str
    # The path prefix of the dashboard's links, and that under which its pods serve.
    root: str
    mount: str
    pages: list[str]
    credentials: str
    default_domain: str
    keystone: str
    region_keystones: dict[str, str]
    ca_file: "str | None"
    trusts_any_keystone: bool
    session_stores: list[str]
    request_seconds: int
    network_seconds: int
    settling_seconds: int
    result: str

    def secret(self, key: str) -> str:
        file = Path(self.credentials, key)
        # Editors and `echo` add these, and no form would send them.
        return file.read_text("utf-8-sig").strip("\r\n") if file.exists() else ""


class Fault(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass
class Form:
    values: dict[str, str] = field(default_factory=dict)
    # For each dropdown, the values by their labels.
    choices: dict[str, dict[str, str]] = field(default_factory=dict)


class Page(HTMLParser):
    """One answer, with the fields and the error boxes of its HTML."""

    def __init__(self, path: str, status: int, location: str, html: str) -> None:
        super().__init__()
        self.path, self.status, self.location = path, status, location
        self.form = Form()
        self.errors = ""
        self._error_depth = 0
        self._dropdown = ""
        self._option: str | None = None
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: "list[tuple[str, str | None]]") -> None:
        given = {name: value or "" for name, value in attrs}
        value = given.get("value", "")
        if tag == "input" and "name" in given:
            self.form.values[given["name"]] = value
        elif tag == "select":
            self._dropdown = given.get("name", "")
        elif tag == "option":
            self._option = value
            if "selected" in given or self._dropdown not in self.form.values:
                self.form.values[self._dropdown] = value
        elif tag == "div" and (self._error_depth or "alert-danger" in given.get("class", "")):
            self._error_depth += 1

    def handle_endtag(self, tag: str) -> None:
        if tag == "option":
            self._option = None
        elif tag == "div" and self._error_depth:
            self._error_depth -= 1

    def handle_data(self, data: str) -> None:
        if self._option is not None:
            self.form.choices.setdefault(self._dropdown, {})[data.strip()] = self._option
        if self._error_depth:
            self.errors += data

    def is_login(self) -> bool:
        return urlsplit(self.path).path == LOGIN


def connect(url: str, seconds: int, tls: ssl.SSLContext) -> http.client.HTTPConnection:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme == "https":
        return http.client.HTTPSConnection(host, parts.port or 443, timeout=seconds, context=tls)
    return http.client.HTTPConnection(host, parts.port or 80, timeout=seconds)


def unverified() -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_NONE
    return tls


class Browser:
    """Asks the Service for what a browser asks the public address. It visits no other host."""

    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        self.cookies: dict[str, str] = {}
        self.dropped_a_cookie = False
        self.failed_api = ""
        # The kubelet gives each Service's address, which spares us the cluster's DNS.
        variable = orders.service.upper().replace("-", "_") + "_SERVICE_HOST"
        host = os.environ.get(variable, orders.service)
        host = f"[{host}]" if ":" in host else host
        self.address = f"{'https' if orders.tls else 'http'}://{host}:{orders.port}"

    def request(self, path: str, fields: "dict[str, str] | None" = None) -> Page:
        origin = urlsplit(self.orders.origin)
        headers = {
            "Host": origin.netloc,
            "X-Forwarded-Proto": origin.scheme,
            "Accept-Language": "en",
            "User-Agent": "horizon-operator-login-check",
            "Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items()),
        }
        if fields is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            headers["Origin"] = self.orders.origin
            headers["Referer"] = self.orders.origin + LOGIN
        # The pods' certificate is for the public name, and its issuer may be unknown here.
        connection = connect(self.address, self.orders.request_seconds, unverified())
        with contextlib.closing(connection):
            method, body = ("GET", None) if fields is None else ("POST", urlencode(fields))
            target = quote(self.orders.mount + path, safe="/?&=%+:,;@")
            connection.request(method, target, body, headers)
            answer = connection.getresponse()
            self.keep_cookies(answer.headers.get_all("Set-Cookie") or [])
            self.failed_api = answer.headers.get(FAILED_API_HEADER, self.failed_api)
            html = answer.read(MOST_PAGE_BYTES).decode(errors="replace")
        return Page(path, answer.status, answer.headers.get("Location", ""), html)

    def keep_cookies(self, headers: list[str]) -> None:
        for header in headers:
            for name, cookie in SimpleCookie(header).items():
                if len(name) + len(cookie.coded_value) > MOST_COOKIE_BYTES:
                    self.dropped_a_cookie = True
                elif cookie["max-age"] == "0":
                    self.cookies.pop(name, None)
                else:
                    self.cookies[name] = cookie.coded_value

    def path_of(self, link: str, base: str = "/") -> "str | None":
        """What to ask the pods for, or None if the link leads to another host."""
        url = urlsplit(urljoin(self.orders.origin + base, link))
        if url.netloc != urlsplit(self.orders.origin).netloc:
            return None
        path = url.path
        if path.startswith(self.orders.root):
            path = "/" + path.removeprefix(self.orders.root)
        return f"{path}?{url.query}" if url.query else path

    def follow(self, page: Page) -> Page:
        """Gives the last page: a redirect only if it leads away, or round in circles."""
        for _ in range(MOST_REDIRECTS):
            path = self.path_of(page.location, page.path) if page.location else None
            if path is None:
                break
            page = self.request(path)
        return page


def trouble(error: Exception) -> str:
    if isinstance(error, socket.timeout):
        return "no answer in time"
    return getattr(error, "strerror", None) or type(error).__name__


def keystone_fault(orders: Orders) -> "Fault | None":
    """Horizon's words fit several faults. A request without credentials tells them apart."""
    url = orders.region_keystones.get(orders.secret("region"), orders.keystone)
    path = urlsplit(url).path.rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
    remedy = "check spec.keystoneEndpoint"
    try:
        trusting = orders.trusts_any_keystone
        tls = unverified() if trusting else ssl.create_default_context(cafile=orders.ca_file)
        with contextlib.closing(connect(url, PROBE_SECONDS, tls)) as connection:
            connection.request("POST", path, "{}", {"Content-Type": "application/json"})
            status = connection.getresponse().status
    except ssl.SSLError:
        message = "the login fails, as Keystone's certificate is not trusted"
        return Fault("KeystoneUntrusted", f"{message}; check spec.caBundleRef")
    except (OSError, http.client.HTTPException) as error:
        message = f"the login fails, as Keystone is unreachable ({trouble(error)})"
        return Fault("KeystoneUnreachable", f"{message}; {remedy}, and the network")
    if status >= 500:
        return Fault("KeystoneFailing", f"the login fails, as Keystone answers {status}")
    # A redirect may still lead to a Keystone, which has then counted the password.
    if status < 300 or status in (404, 405):
        message = f"the login fails, as the endpoint is no Keystone (it answers {status})"
        return Fault("NotKeystone", f"{message}; {remedy}")
    return None


def session_store_fault(orders: Orders) -> "Fault | None":
    if not orders.session_stores:
        return None
    for store in orders.session_stores:
        with contextlib.suppress(OSError, ValueError):
            address = urlsplit(f"//{store}")
            peer = (address.hostname, address.port or 11211)
            with socket.create_connection(peer, PROBE_SECONDS) as connection:
                connection.sendall(b"version\r\n")
                if connection.recv(64):
                    return None
    message = "the session is not kept, as no server of the session store answers"
    return Fault("SessionNotKept", f"{message}; check Memcached and spec.cache")


def login_fields(orders: Orders, form: Form) -> dict[str, str]:
    fields = form.values | {key: orders.secret(key) for key in ("username", "password")}
    if "auth_type" in fields:
        fields["auth_type"] = "credentials"

    domain = orders.secret("domain")
    if domain and "domain" in fields:
        if "domain" in form.choices and domain not in form.choices["domain"].values():
            message = "the login form doesn't offer the Secret's domain"
            raise Fault("WrongDomain", f"{message}; check spec.multiDomain.domainChoices")
        fields["domain"] = domain
    elif domain and domain.lower() != orders.default_domain.lower():
        message = f"the form logs in to the domain {orders.default_domain}, not the Secret's"
        raise Fault("WrongDomain", f"{message}; check spec.loginDomain")
    elif fields.get("domain") == "":
        fields["domain"] = orders.default_domain

    region = orders.secret("region")
    if region and "region" in form.choices:
        if region not in form.choices["region"]:
            message = "the login form doesn't offer the Secret's region"
            raise Fault("UnknownRegion", f"{message}; check spec.regions")
        fields["region"] = form.choices["region"][region]
    return fields


def refusal(orders: Orders, answer: Page) -> Fault:
    """Why the form came back. Whatever may have been a bad password counts as one."""
    if NO_PROJECT in answer.errors:
        # Horizon says the same when Keystone fails while it is asked for the projects.
        message = "Horizon twice gets no project for the user from Keystone"
        return Fault("NoProject", f"{message}; give it a role in one, or see the pods' log")
    if "Unable to establish connection" in answer.errors:
        message = "the login fails, as the pods can't reach Keystone; check their network"
        return keystone_fault(orders) or Fault("KeystoneUnreachable", message)
    if "An error occurred authenticating" in answer.errors or NO_LIST in answer.errors:
        message = "the login fails on an error from Keystone; the pods' log has it"
        return keystone_fault(orders) or Fault("KeystoneFailing", message)

    where = "its domain" if orders.secret("domain") else f"the domain {orders.default_domain}"
    message = (
        f"Keystone refuses the credentials, and doesn't say why: the password may be wrong, or the "
        f"user locked, bound to a second factor or not in {where}; check the Secret and "
        f"spec.loginDomain"
    )
    # Something has answered the pods, whether or not this pod may reach it.
    fault = keystone_fault(orders)
    if fault is not None and fault.reason == "NotKeystone":
        return fault
    return Fault("CredentialsRefused", message)


def first_page(browser: Browser) -> Page:
    """A mesh's sidecar or a network policy may let a new pod through only after a while."""
    end = time.monotonic() + browser.orders.network_seconds
    while True:
        try:
            return browser.request(LOGIN)
        except (OSError, http.client.HTTPException) as error:
            if time.monotonic() > end:
                message = f"the check's pod can't reach the Service ({trouble(error)})"
                raise Fault("ConnectionFailed", f"{message}; check the network policies") from None
        time.sleep(1)


def open_form(browser: Browser) -> Form:
    page = first_page(browser)
    if page.status != 200 or "password" not in page.form.values:
        message = f"the login page answers {page.status}, with no password form"
        raise Fault("NoLoginForm", f"{message}; check the last change to the spec")
    return page.form


def send_form(browser: Browser) -> Page:
    orders = browser.orders
    fields = login_fields(orders, open_form(browser))
    try:
        return browser.request(LOGIN, fields)
    except (OSError, http.client.HTTPException) as error:
        unanswered = Fault("LoginFailed", f"sending the form fails ({trouble(error)})")
        raise keystone_fault(orders) or session_store_fault(orders) or unanswered from None


def log_in(browser: Browser) -> Page:
    """Gives the redirect that follows a login. Only a password that was right is sent again."""
    orders, answer = browser.orders, send_form(browser)
    if NO_PROJECT in answer.errors or NO_LIST in answer.errors:
        answer = send_form(browser)
    if answer.status == 200:
        raise refusal(orders, answer)
    if "csrf_failure" in answer.location or answer.status == 403:
        message = f"the form fails Django's CSRF check for {orders.origin}"
        raise Fault("LoginFailed", f"{message}; check the cookie and proxy settings")
    if "/auth/password/" in answer.location:
        raise Fault("CredentialsRefused", "the password has expired; set a new one")
    if "/auth/totp/" in answer.location:
        raise Fault("CredentialsRefused", "the user needs a second factor; use one that doesn't")
    if not answer.location:
        message = f"sending the form gives {answer.status}; the pods' log says why"
        raise session_store_fault(orders) or Fault("LoginFailed", message)
    return answer


def lost_session(browser: Browser) -> Fault:
    if browser.dropped_a_cookie:
        remedy = "its cookie is too large for a browser; set spec.session.storage to cache"
    else:
        remedy = "the next page asks for a login again; check spec.session and spec.cache"
    lost = Fault("SessionNotKept", f"the session is not kept: {remedy}")
    return session_store_fault(browser.orders) or lost


def open_page(browser: Browser, link: str, name: str) -> Page:
    try:
        page = browser.follow(Page("/", 302, link, ""))
    except (OSError, http.client.HTTPException) as error:
        raise Fault("PageFailed", f"{name} fails after the login ({trouble(error)})") from None
    if page.is_login():
        raise lost_session(browser)
    if page.location and browser.path_of(page.location) is not None:
        raise Fault("PageFailed", f"{name} redirects without end; the pods' log says why")
    return page


def page_fault(name: str, page: Page) -> Fault:
    message = f"{name} answers {page.status} after the login"
    return Fault("PageFailed", f"{message}; the pods' log says why")


def browse(browser: Browser, landing: str) -> None:
    home = open_page(browser, landing, "the home page")
    # In a cloud without a compute service, Horizon's home page is a 403.
    if home.status >= 500:
        raise page_fault("the home page", home)
    for path in browser.orders.pages:
        browser.failed_api = ""
        page = open_page(browser, path, f"the page {path}")
        if page.status != 200:
            raise page_fault(f"the page {path}", page)
        if browser.failed_api:
            message = f"the page {path} shows an error from {browser.failed_api}"
            raise Fault("PageFailed", f"{message}; the pods' log has it")


def log_out(browser: Browser) -> "Fault | None":
    token = next((value for name, value in browser.cookies.items() if "csrf" in name), "")
    try:
        status = browser.request(LOGOUT, {"csrfmiddlewaretoken": token}).status
    except (OSError, http.client.HTTPException) as error:
        return Fault("LogoutFailed", f"the logout fails ({trouble(error)})")
    if status >= 400:
        return Fault("LogoutFailed", f"the logout answers {status}; the pods' log says why")
    return None


def check(orders: Orders) -> None:
    browser = Browser(orders)
    landing = log_in(browser).location
    try:
        browse(browser, landing)
    finally:
        fault = log_out(browser)
    if fault:
        raise fault


def main() -> None:
    orders = Orders(**json.loads(os.environ["LOGIN_CHECK"]))
    time.sleep(orders.settling_seconds)
    started = time.monotonic()
    try:
        check(orders)
        opened = "".join(f", opened {path}" for path in orders.pages)
        reason, message = "LoggedIn", f"logged in{opened} and logged out"
    except Fault as fault:
        reason, message = fault.reason, str(fault)
    except UnicodeDecodeError:
        reason, message = "CredentialsRefused", "a value of the Secret is not UTF-8; correct it"
    milliseconds = round((time.monotonic() - started) * 1000)
    # The kubelet keeps 4 KiB of it.
    result = json.dumps({"reason": reason, "message": message[:600], "milliseconds": milliseconds})
    Path(orders.result).write_text(result)
    print(result)


if __name__ == "__main__":
    main()
