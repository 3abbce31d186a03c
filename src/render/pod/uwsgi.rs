//! The web server's command line.

use super::files;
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

pub fn command(spec: &Validated) -> Vec<String> {
    let mut command = vec!["uwsgi".to_owned()];
    let mut add = |words: &[&str]| command.extend(words.iter().copied().map(String::from));

    let listen = format!("--{}", exposure::pod_scheme(spec));
    if spec.template_version >= 2 {
        // An IPv6 socket takes IPv4 too, but a kernel without IPv6 can't open one.
        add(&[
            "--if-exists",
            HAS_IPV6,
            &listen,
            &address(spec, "[::]"),
            "--endif",
        ]);
        add(&[
            "--if-not-exists",
            HAS_IPV6,
            &listen,
            &address(spec, ""),
            "--endif",
        ]);
        // The server sizes a table by the limit on open files, which some runtimes set to 2^30.
        add(&["--max-fd", "16384"]);
    } else {
        add(&[&listen, &address(spec, "")]);
    }
    let (prefix, static_root) = (spec.prefix(), settings::static_root(spec));
    if prefix.is_empty() {
        add(&["--module", "openstack_dashboard.wsgi"]);
    } else {
        let rebuild = format!(
            "mkdir -p {static_root} && cp -R {STATIC_ROOT}/. {static_root} && python3 -m django compress --force --settings openstack_dashboard.settings"
        );
        add(&["--exec-pre-app", &rebuild]);
        add(&[
            "--mount",
            &format!("{prefix}=openstack_dashboard.wsgi:application"),
            "--manage-script-name",
        ]);
    }
    add(&["--master", "--die-on-term", "--need-app"]);
    add(&["--processes", &spec.uwsgi.processes().to_string()]);
    add(&["--threads", &spec.uwsgi.threads().to_string()]);
    // A map sees the path without the mount's prefix. The first that matches wins, so the logos
    // come first.
    for file in references::files(spec) {
        if let Purpose::Logo { name } = file.purpose {
            let path = files::path(file.purpose);
            add(&[
                "--static-map",
                &format!("/static/dashboard/img/{name}={path}"),
            ]);
        }
    }
    add(&["--static-map", &format!("/static={static_root}")]);
    // The middleware in client_address.py sets that variable.
    let client = if spec.trusted_proxies.is_empty() {
        ""
    } else {
        "%(client) "
    };
    add(&[
        "--log-master",
        "--log-format",
        &format!("{client}{LOG_FORMAT}"),
    ]);
    // The session cookie holds the service catalog, and outgrows the default 4 KiB.
    add(&["--buffer-size", "65535"]);
    // uWSGI closes each connection; unless it says so, clients that reuse one fail.
    add(&["--add-header", "Connection: close"]);
    // Records are cut at 8 KiB otherwise, which breaks a JSON line with a traceback.
    add(&["--log-master-bufsize", "262144"]);

    let request_timeout = spec.uwsgi.request_timeout_seconds;
    if let Some(seconds) = request_timeout {
        add(&["--harakiri", &seconds.to_string()]);
    }
    let gateway_timeout = spec
        .gateway
        .as_ref()
        .and_then(|gateway| gateway.timeout_seconds);
    if let Some(seconds) = gateway_timeout.max(request_timeout)
        && seconds > DEFAULT_HTTP_TIMEOUT
    {
        add(&["--http-timeout", &seconds.to_string()]);
    }
    command
}

fn address(spec: &Validated, host: &str) -> String {
    if spec.tls.is_none() {
        return format!("{host}:{PORT}");
    }
    let [certificate, key] = TLS_KEYS.map(|key| files::path(Purpose::Tls { key }));
    format!("{host}:{PORT},{certificate},{key}")
}
