//! A fleet behind Traefik, with no option but `onFailure: Rollback`, meets changes that only its
//! users would notice.

use std::{path::Path, time::Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{
    machine::{ADDRESS, Machine, python},
    rollouts::{pods, printed},
};
use crate::{api::Api, merged, pki::Pair, process::Process, text, world::horizon};

const FLEET: &str = "public";
const CANARY: &str = "public-edge";
const THROWS_FOR_USERS: &str = "
import sys, types
def middleware(next_handler):
    def handle(request):
        if request.user.is_authenticated:
            raise KeyError('no such setting')
        return next_handler(request)
    return handle
sys.modules['ours'] = types.SimpleNamespace(middleware=middleware)
MIDDLEWARE = [*MIDDLEWARE, 'ours.middleware']
";

struct Site<'a> {
    machine: &'a Machine,
    api: &'a Api,
    install: &'a Path,
}

pub async fn run(machine: &Machine, api: &Api, install: &Path) -> Result<()> {
    let site = Site {
        machine,
        api,
        install,
    };
    site.start().await?;

    site.goes_through("with no traffic", "first").await;
    site.stops(
        json!({"ingress": {"className": "traefk"}}),
        "IngressClassMissing",
    )
    .await;
    let typo = json!({"keystoneEndpoint": format!("http://{ADDRESS}:5001/v3")});
    site.stops(typo, "KeystoneUnreachable").await;

    api.put(
        "ConfigMap",
        "throws",
        json!({"data": {"site.py": THROWS_FOR_USERS}}),
    )
    .await;
    let user = site.browse("throwing", &["/project/api_access/"]).await?;
    let snippet = json!({"settingsSnippets": [{"from": {"name": "throws", "key": "site.py"}}]});
    site.stops(snippet, "TooManyErrors").await;
    drop(user);

    let (sandbox, mut cinder) = (&machine.plane.sandbox, python(install));
    cinder.args(["cinder", &format!("http://{ADDRESS}:5000/v3")]);
    let cinder = sandbox.spawn("cinder", cinder.arg(sandbox.folder.join("no-cinder")))?;
    printed(&cinder, "registered").await;
    let user = site
        .browse("volumes", &["/project/volumes/", "/project/api_access/"])
        .await?;
    printed(&user, "30 pages").await;
    let watching = api.wait_for("Horizon", CANARY, |it| it["status"]["traffic"].is_object());
    let (on_trial, ()) = tokio::join!(
        watching,
        site.goes_through("while Cinder is down", "second")
    );
    let before = &on_trial["status"]["traffic"]["before"];
    let after = site.scrape().await?;
    assert!(before["errors"].as_u64() > Some(2), "{before}");
    assert!(
        after.contains(r#"api_errors_total{service="cinder"}"#),
        "{after}"
    );
    println!("    before it: {before}");
    drop(user);
    sandbox.write("no-cinder", "");
    printed(&cinder, "removed").await;

    // The cluster is its own target, and so has no copy that it could keep.
    api.put("Secret", "public-tls", certificate(2021)?.as_secret())
        .await;
    api.reaches(CANARY, "EndpointReachable", "CertificateExpired", "")
        .await;
    println!("ok: an expired certificate is reported");
    api.delete("HorizonFleet", FLEET).await;
    api.wait_until_gone("HorizonFleet", FLEET).await;
    Ok(())
}

fn certificate(year: i32) -> Result<Pair> {
    Pair::until("*.dash.localhost", year)
}

impl Site<'_> {
    async fn start(&self) -> Result<()> {
        let api = self.api;
        self.machine.join("main", "");
        let controller = json!({"spec": {"controller": "traefik.io/ingress-controller"}});
        api.put("IngressClass", "traefik", controller).await;
        api.put("Secret", "public-tls", certificate(2100)?.as_secret())
            .await;
        let canary =
            json!({"name": "canary", "clusterSelector": {"matchLabels": {"ring": "canary"}}});
        let spec = json!({
            "clusterSelector": {},
            "template": {"spec": template("")},
            "rollout": {"waves": [canary], "onFailure": "Rollback"},
        });
        api.put("HorizonFleet", FLEET, json!({"spec": spec})).await;
        self.machine
            .cli(&command("rollout status", "--timeout 5m"))
            .ok();
        for member in [CANARY, "public-main"] {
            api.reaches(member, "EndpointReachable", "EndpointAnswers", "")
                .await;
        }
        Ok(())
    }

    async fn ship(&self, template: Value) -> i32 {
        let mut fleet = self.api.existing("HorizonFleet", FLEET).await;
        let spec = merged(fleet["spec"].take(), json!({"template": null}));
        let spec = merged(spec, json!({"template": {"spec": template}}));
        self.api
            .put("HorizonFleet", FLEET, json!({"spec": spec}))
            .await;
        let (line, kubeconfig) = (
            command("rollout status", "--timeout 5m"),
            self.machine.plane.admin_kubeconfig(),
        );
        let line = format!("{line} --kubeconfig {}", kubeconfig.display());
        let outcome = tokio::task::spawn_blocking(move || crate::operator::cli(&line, ""));
        outcome.await.expect("the command's end").code
    }

    async fn goes_through(&self, how: &str, notice: &str) {
        let started = Instant::now();
        let code = self.ship(template(notice)).await;
        assert_eq!(
            code,
            0,
            "{}",
            self.machine.cli(&command("rollout status", "")).stdout
        );
        println!(
            "ok: a sound change goes through {how}, in {} s",
            started.elapsed().as_secs()
        );
    }

    async fn stops(&self, fault: Value, reason: &str) {
        let untouched = self.api.existing("Horizon", "public-main").await["spec"].take();
        let started = Instant::now();
        let code = self.ship(merged(template("first"), fault)).await;
        let described = self.machine.cli(&command("describe fleet", "")).ok();
        let cause = described.lines().next().unwrap_or_default();
        assert!(
            code == 1 && cause.contains("RolledBack") && cause.contains(reason),
            "{described}"
        );
        for check in ["KeystoneReachable", "EndpointReachable"] {
            let is_true =
                |horizon: &Value| crate::api::condition(horizon, check)["status"] == "True";
            self.api.wait_for("Horizon", CANARY, is_true).await;
        }
        let seconds = started.elapsed().as_secs();
        println!("ok: stopped at the canary, which works again after {seconds} s\n    {cause}");
        assert_eq!(
            self.api.existing("Horizon", "public-main").await["spec"],
            untouched
        );
    }

    /// The metrics of the canary's pods.
    async fn scrape(&self) -> Result<String> {
        let mut metrics = String::new();
        for pod in pods(self.api, CANARY).await {
            let address = (text(&pod["status"]["podIP"]), 9180);
            let mut connection = TcpStream::connect(address).await?;
            connection
                .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
                .await?;
            connection.read_to_string(&mut metrics).await?;
        }
        Ok(metrics)
    }

    async fn browse(&self, name: &str, paths: &[&str]) -> Result<Process> {
        let (sandbox, mut browse) = (&self.machine.plane.sandbox, python(self.install));
        browse.args(["browse", "https://edge.dash.localhost", "alice"]);
        let user = sandbox.spawn(name, browse.arg(sandbox.folder.join("never")).args(paths))?;
        printed(&user, "browsing").await;
        Ok(user)
    }
}

fn command(verb: &str, flags: &str) -> String {
    format!("{verb} {FLEET} -n openstack {flags}")
}

/// Another `notice` is a sound change that restarts the pods.
fn template(notice: &str) -> Value {
    let ingress = json!({
        "hostname": "${cluster.name}.dash.localhost",
        "className": "traefik",
        "tls": {"secretName": "public-tls"},
    });
    let own = json!({
        "ingress": ingress,
        "extraConfig": {"NOTICE": notice},
        "deployment": {"replicas": 2},
        "keystoneCheck": null,
        "loginCheck": null,
    });
    horizon("", "", merged(super::spec(), own))["spec"].take()
}
