//! Stand-ins for what a cluster without nodes lacks: rollouts that finish, and pages that answer.
//! The API server's side of it, the service proxy included, is real.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures::TryStreamExt;
use http::Response;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinHandle};

use crate::{
    api::{Api, name_of},
    merged, text, wait,
};

const PLAYING_PERIOD: Duration = Duration::from_millis(200);

/// The status of a Deployment whose pods all run its current template.
pub fn finished_rollout(deployment: &Value) -> Value {
    let replicas = &deployment["spec"]["replicas"];
    json!({
        "observedGeneration": deployment["metadata"]["generation"],
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": replicas,
        "availableReplicas": replicas,
        // With its empty times, as the API server gives it back, so that the two can be compared.
        "conditions": [{"type": "Available", "status": "True", "lastUpdateTime": null, "lastTransitionTime": null}],
    })
}

/// A web server in place of a dashboard's pods.
#[derive(Clone)]
pub struct Page {
    pub port: u16,
    /// A status code; 0 never answers.
    pub status: Arc<Mutex<u16>>,
    pub body: Arc<Mutex<&'static str>>,
    /// The Host and the path of each request.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl Page {
    /// It goes on serving while the test waits for a command.
    pub fn start() -> Self {
        let _context = crate::background().enter();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a loopback port");
        listener.set_nonblocking(true).expect("a socket");
        let listener = TcpListener::from_std(listener).expect("a runtime");
        let port = listener.local_addr().expect("an address").port();
        let page = Self {
            port,
            status: Arc::new(Mutex::new(200)),
            body: Arc::new(Mutex::new("ok")),
            requests: Arc::default(),
        };
        let server = page.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let page = server.clone();
                let service =
                    hyper::service::service_fn(move |request| page.clone().answer(request));
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .keep_alive(false)
                        .serve_connection(TokioIo::new(client), service),
                );
            }
        });
        page
    }

    async fn answer<B>(
        self,
        request: http::Request<B>,
    ) -> Result<Response<Full<Bytes>>, Infallible> {
        let host = request
            .headers()
            .get("host")
            .and_then(|host| host.to_str().ok())
            .unwrap_or_default();
        self.requests
            .lock()
            .push(format!("{host}{}", request.uri()));
        let (status, body) = (*self.status.lock(), *self.body.lock());
        // As Django does. uWSGI serves the static files, for any host.
        let is_refused = host != "localhost" && !request.uri().path().starts_with("/static/");
        let (status, body) = if is_refused {
            (400, "")
        } else {
            (status, body)
        };
        match Response::builder().status(status).body(Full::from(body)) {
            Ok(response) => Ok(response),
            Err(_) => std::future::pending().await,
        }
    }
}

impl Api {
    /// Gives a Deployment a pod whose container keeps ending like this, and gives the pod's name.
    pub async fn crash_pod(&self, deployment: &str, terminated: Value) -> String {
        let pod = format!("{deployment}-5d9c-x2x7k");
        let template = self.existing("Deployment", deployment).await["spec"]["template"].take();
        self.put("Pod", &pod, template).await;
        let container = json!({
            "name": "horizon", "image": "", "imageID": "", "ready": false, "restartCount": 4,
            "state": {"waiting": {"reason": "CrashLoopBackOff"}},
            "lastState": {"terminated": terminated},
        });
        let status = json!({"status": {"containerStatuses": [container]}});
        self.merge("Pod", &format!("{pod}/status"), status).await;
        pod
    }

    /// Reports a Deployment's rollout as finished, but for what `but` changes.
    pub async fn report_rollout(&self, name: &str, but: Value) {
        let status = merged(
            finished_rollout(&self.existing("Deployment", name).await),
            but,
        );
        self.merge(
            "Deployment",
            &format!("{name}/status"),
            json!({"status": status}),
        )
        .await;
    }

    /// Puts `page` behind a Service, and gives the address of the pod that it stands for.
    pub async fn back_service(&self, name: &str, page: &Page) -> String {
        let ip = self.put_pod(name, page).await;
        self.put_endpoints(name, name, &ip).await;
        format!("{ip}:8080")
    }

    /// Gives the IP address that leads to `page`.
    pub async fn put_pod(&self, name: &str, page: &Page) -> String {
        static PODS: AtomicU32 = AtomicU32::new(1);
        // The range for benchmarks; it is only a key of the egress tunnel's table.
        let ip = std::net::Ipv4Addr::from(0xC612_0000 + PODS.fetch_add(1, Ordering::Relaxed))
            .to_string();
        self.plane.egress.route(&format!("{ip}:8080"), &[page.port]);
        self.put(
            "Pod",
            name,
            json!({"spec": {"containers": [{"name": "page", "image": "page"}]}}),
        )
        .await;
        self.merge(
            "Pod",
            &format!("{name}/status"),
            json!({"status": {"podIP": ip, "podIPs": [{"ip": ip}]}}),
        )
        .await;
        ip
    }

    pub async fn put_endpoints(&self, service: &str, pod: &str, ip: &str) {
        let address = json!({"ip": ip, "targetRef": {"kind": "Pod", "namespace": self.namespace, "name": pod}});
        self.put(
            "Endpoints",
            service,
            json!({"subsets": [{"addresses": [address], "ports": [{"port": 8080}]}]}),
        )
        .await;
    }

    /// Waits for a Horizon's login check, and gives its Job a pod that has ended with `reason`.
    /// Gives the Job once the operator has read and deleted it.
    pub async fn end_login_check(&self, horizon: &str, reason: &str) -> Value {
        let job = self
            .existing("Job", &format!("{horizon}-login-check"))
            .await;
        let (name, uid) = (name_of(&job), &job["metadata"]["uid"]);
        let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid, "controller": true});
        let pod = merged(
            job["spec"]["template"].clone(),
            json!({"metadata": {"ownerReferences": [owner]}}),
        );
        self.put("Pod", text(uid), pod).await;
        let result = json!({"reason": reason, "message": "as the test says", "milliseconds": 1500});
        let state = json!({"terminated": {"exitCode": 0, "message": result.to_string()}});
        let container = json!({"name": "login-check", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state});
        let status = json!({"status": {"containerStatuses": [container]}});
        self.merge("Pod", &format!("{}/status", text(uid)), status)
            .await;
        wait::that("the Job to go", async || {
            let now = self.get("Job", name).await;
            now.is_none_or(|now| now["metadata"]["uid"] != *uid)
        })
        .await;
        job
    }

    /// All that a Horizon waits for once it has landed.
    pub async fn run_pods(&self, name: &str) -> Page {
        let page = Page::start();
        self.back_service(name, &page).await;
        self.report_rollout(name, json!({})).await;
        page
    }
}

/// Plays the Deployment controller and the pods for some clusters, until it is dropped. An image
/// comes up unless its tag starts with "bad".
pub struct Rollouts {
    player: JoinHandle<()>,
    state: Arc<Mutex<Played>>,
}

#[derive(Default)]
struct Played {
    /// Each Deployment's tag, by name.
    tags: BTreeMap<String, String>,
    history: Vec<String>,
    held: BTreeSet<String>,
    /// The UIDs of the Deployments that have a page behind their Service.
    backed: BTreeSet<String>,
}

impl Rollouts {
    pub fn play(clusters: Vec<Api>) -> Self {
        let (page, state) = (Page::start(), Arc::<Mutex<Played>>::default());
        let shared = state.clone();
        let player = crate::background().spawn(async move {
            let players = clusters.iter().map(|api| play_cluster(api, &page, &shared));
            futures::future::join_all(players).await;
        });
        Self { player, state }
    }

    /// Each change of an image since the last call, in order, as "name tag".
    pub fn take_history(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().history)
    }

    /// Leaves this Deployment's status alone, until it is released.
    pub fn hold(&self, name: &str) {
        self.state.lock().held.insert(name.into());
    }

    pub fn release(&self, name: &str) {
        self.state.lock().held.remove(name);
    }
}

impl Drop for Rollouts {
    fn drop(&mut self) {
        self.player.abort();
    }
}

async fn play_cluster(api: &Api, page: &Page, state: &Mutex<Played>) {
    // The test's own clients stand still while it waits for a command.
    let api = api.plane.api(&api.namespace);
    let deployments = Mutex::default();
    let watch = async {
        loop {
            // A cluster may be down on purpose.
            let _ = mirror_deployments(&api, &deployments).await;
            deployments.lock().clear();
            tokio::time::sleep(PLAYING_PERIOD).await;
        }
    };
    let play = async {
        loop {
            let current: Vec<_> = deployments.lock().values().cloned().collect();
            for deployment in current {
                play_one(&api, &deployment, page, state).await;
            }
            tokio::time::sleep(PLAYING_PERIOD).await;
        }
    };
    tokio::join!(watch, play);
}

/// Keeps `by_name` up to date until the watch ends.
async fn mirror_deployments(
    api: &Api,
    by_name: &Mutex<BTreeMap<String, Arc<Value>>>,
) -> anyhow::Result<()> {
    let mut events = pin!(api.watch("Deployment").await?);
    while let Some(mut event) = events.try_next().await? {
        let deployment = event["object"].take();
        let name = name_of(&deployment).to_owned();
        match text(&event["type"]) {
            "ADDED" | "MODIFIED" => by_name.lock().insert(name, Arc::new(deployment)),
            _ => by_name.lock().remove(&name),
        };
    }
    Ok(())
}

async fn play_one(api: &Api, deployment: &Value, page: &Page, state: &Mutex<Played>) {
    let name = name_of(deployment);
    let image = text(&deployment["spec"]["template"]["spec"]["containers"][0]["image"]);
    let tag = image.rsplit(':').next().unwrap_or_default();
    let (is_new, is_held) = {
        let mut state = state.lock();
        if state.tags.insert(name.into(), tag.into()).as_deref() != Some(tag) {
            state.history.push(format!("{name} {tag}"));
        }
        let uid = text(&deployment["metadata"]["uid"]);
        (state.backed.insert(uid.into()), state.held.contains(name))
    };
    if is_new {
        api.back_service(name, page).await;
    }
    let finished = finished_rollout(deployment);
    let is_reported =
        merged(deployment["status"].clone(), finished.clone()) == deployment["status"];
    if !is_held && !is_reported && !tag.starts_with("bad") {
        let patch = json!({"status": finished});
        api.try_merge("Deployment", &format!("{name}/status"), patch)
            .await;
    }
}
