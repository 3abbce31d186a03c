//! The web server's command line.

use super::{files, package};
use crate::{
    api::{
        Validated,
        references::{self, Purpose, TLS_KEYS},
    },
    render::{
        exposure::{self, PORT},
        settings::{self, STATIC_ROOT},
    },
};

const LOG_FORMAT: &str =
    "%(method) %(uri) => generated %(rsize) bytes in %(msecs) msecs (%(proto) %(status))";
const HAS_IPV6: &str = "/proc/net/if_inet6";
/// uWSGI's own HTTP front gives up on a request after this long.
const DEFAULT_HTTP_TIMEOUT: i32 = 60;
/// From template version 3. It counts only the time in which nothing is sent.
const DEFAULT_REQUEST_TIMEOUT: i32 = 300;

pub fn command(spec: &Validated) -> Vec<String> {
    let mut command = vec!["uwsgi".to_owned()];
    let listen = format!("--{}", exposure::pod_scheme(spec));
    if spec.template_version >= 2 {
        // An IPv6 socket takes IPv4 too, but a kernel without IPv6 can't open one.
        command.extend(words([
            "--if-exists",
            HAS_IPV6,
            &listen,
            &address(spec, "[::]"),
            "--endif",
        ]));
        command.extend(words([
            "--if-not-exists",
            HAS_IPV6,
            &listen,
            &address(spec, ""),
            "--endif",
        ]));
        // The server sizes a table by the limit on open files, which some runtimes set to 2^30.
        command.extend(words(["--max-fd", "16384"]));
    } else {
        command.extend(words([&listen, &address(spec, "")]));
    }
    command.extend(application(spec));
    command.extend(words(["--master", "--die-on-term", "--need-app"]));
    command.extend(words(["--processes", &spec.uwsgi.processes().to_string()]));
    command.extend(words(["--threads", &spec.uwsgi.threads().to_string()]));
    if spec.template_version < 3 {
        command.extend(static_maps(spec));
    }
    // client_address.py sets that variable.
    let client = if spec.trusted_proxies.is_empty() {
        ""
    } else {
        "%(client) "
    };
    command.extend(words([
        "--log-master",
        "--log-format",
        &format!("{client}{LOG_FORMAT}"),
    ]));
    // The session cookie holds the service catalog, and outgrows the default 4 KiB.
    command.extend(words(["--buffer-size", "65535"]));
    // uWSGI closes each connection; unless it says so, clients that reuse one fail.
    command.extend(words(["--add-header", "Connection: close"]));
    // Records are cut at 8 KiB otherwise, which breaks a JSON line with a traceback.
    command.extend(words(["--log-master-bufsize", "262144"]));

    command.extend(time_limits(spec));
    command
}

fn application(spec: &Validated) -> Vec<String> {
    let prefix = spec.prefix();
    let mut flags = Vec::new();
    let mut module = "openstack_dashboard.wsgi";
    if spec.template_version >= 3 {
        module = package::WSGI_MODULE;
        flags.extend(words(["--pythonpath", package::FOLDER, "--enable-threads"]));
        flags.push(format!("--mule={}", package::MONITOR));
        // uWSGI's Python would take an image without a locale for an ASCII one.
        flags.extend(words(["--env", "LC_CTYPE=C.UTF-8"]));
    } else if !prefix.is_empty() {
        let static_root = settings::static_root(spec);
        let rebuild = format!(
            "mkdir -p {static_root} && cp -R {STATIC_ROOT}/. {static_root} && python3 -m django compress --force --settings openstack_dashboard.settings"
        );
        flags.extend(words(["--exec-pre-app", &rebuild]));
    }
    if prefix.is_empty() {
        flags.extend(words(["--module", module]));
    } else {
        let mount = format!("{prefix}={module}:application");
        flags.extend(words(["--mount", &mount, "--manage-script-name"]));
    }
    flags
}

/// A map sees the path without the mount's prefix. The first that matches wins, so the logos come
/// first.
fn static_maps(spec: &Validated) -> Vec<String> {
    let mut flags = Vec::new();
    for file in references::files(spec) {
        if let Purpose::Logo { name } = file.purpose {
            let map = format!("/static/dashboard/img/{name}={}", files::path(file.purpose));
            flags.extend(words(["--static-map", &map]));
        }
    }
    let map = format!("/static={}", settings::static_root(spec));
    flags.extend(words(["--static-map", &map]));
    flags
}

fn time_limits(spec: &Validated) -> Vec<String> {
    let mut flags = Vec::new();
    let request_timeout = spec.uwsgi.request_timeout_seconds;
    if let Some(seconds) = request_timeout {
        flags.extend(words(["--harakiri", &seconds.to_string()]));
    }
    let gateway_timeout = spec
        .gateway
        .as_ref()
        .and_then(|gateway| gateway.timeout_seconds);
    // Never shortened, as it also counts a request's wait behind one that is stuck.
    let longest = gateway_timeout.max(request_timeout);
    let http_timeout = if spec.template_version >= 3 {
        // SIGTERM would otherwise kill the workers amid their requests.
        flags.extend(words([
            "--hook-master-start",
            "unix_signal:15 gracefully_kill_them_all",
        ]));
        let grace = spec.deployment.grace_seconds().to_string();
        flags.extend(words(["--worker-reload-mercy", &grace]));
        longest.max(Some(DEFAULT_REQUEST_TIMEOUT))
    } else {
        longest.filter(|seconds| *seconds > DEFAULT_HTTP_TIMEOUT)
    };
    if let Some(seconds) = http_timeout {
        flags.extend(words(["--http-timeout", &seconds.to_string()]));
    }
    flags
}

fn words<const N: usize>(words: [&str; N]) -> [String; N] {
    words.map(String::from)
}

fn address(spec: &Validated, host: &str) -> String {
    if spec.tls.is_none() {
        return format!("{host}:{PORT}");
    }
    let [certificate, key] = TLS_KEYS.map(|key| files::path(Purpose::Tls { key }));
    format!("{host}:{PORT},{certificate},{key}")
}
