//! A connection to one API server, and the requests about one object.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::{HeaderValue, header::ACCEPT};
use kube::{
    Config,
    api::{DeleteParams, GetParams, Patch, PatchParams, PostParams, Preconditions},
    client::Body,
    core::Request,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    sync::{OnceCell, Semaphore},
    time::Instant,
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::{
    answer::{self, Answer},
    config::credential,
    encoding,
    meter::Traffic,
    throttle::{is_a_change, resource_of},
    transport::{self, Download, Transport},
};
use crate::meta::{
    ApiError, ErrorKind, Key, Kind, Mask, Result, Scope, kinds, limits, object::Object,
};

pub const FIELD_MANAGER: &str = "horizon-operator";

pub(super) const AS_METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
pub(super) const DEADLINE: Duration = Duration::from_secs(15);
const THROTTLED_ATTEMPTS: usize = 3;
/// Waiters are served in order, which is how the clusters share the hub's writes fairly.
const CONCURRENT_WRITES: usize = 16;
/// An outage changes every status at once, which must not slow the hub down for its users.
pub const CONCURRENT_STATUS_WRITES: usize = 4;

pub(super) type HttpRequest = http::Request<Vec<u8>>;

/// Every watch holds a clone, so it is only a few pointers.
#[derive(Clone)]
pub struct ClusterClient {
    transport: Arc<Transport>,
    pub traffic: Arc<Traffic>,
    pub closed: CancellationToken,
    shared: Arc<Shared>,
}

/// What parallel connections have in common.
struct Shared {
    config: Arc<Config>,
    fatal: OnceLock<ApiError>,
    lets_host_through: OnceCell<bool>,
    writes: Semaphore,
    status_writes: Semaphore,
    fence: Fence,
}

/// The time until which writes are allowed, if there is one. It is checked before each write,
/// since a process that was frozen wakes up with its timers late.
#[derive(Clone, Default)]
pub struct Fence(Arc<parking_lot::Mutex<Option<Instant>>>);

impl Fence {
    pub fn allow_until(&self, end: Instant) {
        *self.0.lock() = Some(end);
    }

    fn allows(&self) -> bool {
        self.0.lock().is_none_or(|end| Instant::now() < end)
    }
}

impl ClusterClient {
    pub fn open(
        config: Arc<Config>,
        traffic: Arc<Traffic>,
        fence: Fence,
        closed: CancellationToken,
    ) -> Result<Self> {
        Ok(Self {
            transport: Arc::new(transport::client(&config, &traffic)?),
            traffic,
            closed,
            shared: Arc::new(Shared {
                config,
                fatal: OnceLock::new(),
                lets_host_through: OnceCell::new(),
                writes: Semaphore::new(CONCURRENT_WRITES),
                status_writes: Semaphore::new(CONCURRENT_STATUS_WRITES),
                fence,
            }),
        })
    }

    /// For a request that has no deadline, and whose answer is not read within the limits.
    pub fn transport(&self) -> Transport {
        Transport::clone(&self.transport)
    }

    /// The same, over another network connection. A server allows about 100 watches on each.
    pub fn parallel(&self) -> Result<Self> {
        Ok(Self {
            transport: Arc::new(transport::client(&self.shared.config, &self.traffic)?),
            ..self.clone()
        })
    }

    /// Whether a probe may name its own `host`, or a proxy in front of the server routes by it. It is
    /// found out once. `None` if that fails.
    pub async fn lets_host_through(&self, host: &'static str) -> Option<bool> {
        let find_out = || async {
            Box::pin(transport::lets_host_through(
                host,
                &self.shared.config,
                &self.traffic,
            ))
            .await
            .ok_or(())
        };
        self.shared
            .lets_host_through
            .get_or_try_init(find_out)
            .await
            .ok()
            .copied()
    }

    /// A connection of its own, which no heartbeat closes and no metric counts.
    pub fn standalone(config: impl Into<Arc<Config>>) -> Result<Self> {
        Self::open(
            config.into(),
            Traffic::new(None, false),
            Fence::default(),
            CancellationToken::new(),
        )
    }

    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Option<Object>> {
        match self
            .call_for_object(requests(kind, &key.scope()).get(&key.name, &GetParams::default())?)
            .await
        {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    /// A forced server-side apply. A UID or resourceVersion in `manifest` is a precondition.
    pub async fn apply(&self, kind: Kind, key: &Key, manifest: &impl Serialize) -> Result<Object> {
        self.call_for_object(application(kind, key, manifest)?)
            .await
    }

    /// The same, but the reply has only the object's metadata.
    pub async fn apply_for_metadata(
        &self,
        kind: Kind,
        key: &Key,
        manifest: &impl Serialize,
    ) -> Result<Object> {
        let mut request = application(kind, key, manifest)?;
        request
            .headers_mut()
            .insert(ACCEPT, HeaderValue::from_static(AS_METADATA));
        self.call_for_object(request).await
    }

    /// A JSON merge patch, with the same preconditions.
    pub async fn merge_patch(&self, kind: Kind, key: &Key, patch: &Value) -> Result<Object> {
        let params = PatchParams::default();
        self.call_for_object(requests(kind, &key.scope()).patch(
            &key.name,
            &params,
            &Patch::Merge(patch),
        )?)
        .await
    }

    /// Replaces the whole status of the object with this UID.
    pub async fn patch_status(
        &self,
        kind: Kind,
        key: &Key,
        uid: &str,
        status: impl serde::Serialize,
    ) -> Result<Object> {
        let _turn = self.shared.status_writes.acquire().await;
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let path = format!("{}/{}/status", kind.path(&key.scope()), key.name);
        self.send_json_patch(path, &operations).await
    }

    /// A JSON patch.
    pub async fn json_patch(
        &self,
        kind: Kind,
        key: &Key,
        operations: Vec<Value>,
    ) -> Result<Object> {
        let path = format!("{}/{}", kind.path(&key.scope()), key.name);
        self.send_json_patch(path, &operations.into()).await
    }

    async fn send_json_patch(&self, path: String, operations: &Value) -> Result<Object> {
        let request = http::Request::patch(path)
            .header(http::header::CONTENT_TYPE, "application/json-patch+json")
            .body(operations.to_string().into());
        self.call_for_object(request.map_err(kube::Error::HttpError)?)
            .await
    }

    pub async fn create(
        &self,
        kind: Kind,
        scope: &Scope,
        manifest: &impl Serialize,
    ) -> Result<Object> {
        self.post(kind, scope, manifest, &PostParams::default())
            .await
    }

    /// Fails as the creation would, and stores nothing.
    pub async fn dry_run_create(
        &self,
        kind: Kind,
        scope: &Scope,
        manifest: &Value,
    ) -> Result<Object> {
        let params = PostParams {
            dry_run: true,
            field_manager: None,
        };
        self.post(kind, scope, manifest, &params).await
    }

    /// Gives what a merge patch would store or, with a `manager`, its forced server-side apply.
    pub async fn dry_run_patch(
        &self,
        kind: Kind,
        key: &Key,
        body: &Value,
        manager: Option<&str>,
    ) -> Result<Object> {
        let (params, patch) = match manager {
            Some(manager) => (PatchParams::apply(manager).force(), Patch::Apply(body)),
            None => (PatchParams::default(), Patch::Merge(body)),
        };
        let request = requests(kind, &key.scope()).patch(
            &key.name,
            &params.dry_run().validation_strict(),
            &patch,
        )?;
        self.call_for_object(request.map(|json| encoding::fit_for_yaml(&json)))
            .await
    }

    async fn post(
        &self,
        kind: Kind,
        scope: &Scope,
        manifest: &impl Serialize,
        params: &PostParams,
    ) -> Result<Object> {
        let body = encoding::as_the_server_encodes(manifest).map_err(kube::Error::SerdeError)?;
        self.call_for_object(requests(kind, scope).create(params, body)?)
            .await
    }

    pub async fn create_subresource(
        &self,
        kind: Kind,
        key: &Key,
        subresource: &str,
        body: &Value,
    ) -> Result<Object> {
        let (request, body) = (requests(kind, &key.scope()), body.to_string().into());
        self.call_for_object(request.create_subresource(
            subresource,
            &key.name,
            &PostParams::default(),
            body,
        )?)
        .await
    }

    /// Deletes the object with this UID, if it is still there.
    pub async fn delete(&self, kind: Kind, key: &Key, uid: &str) -> Result<()> {
        self.delete_if(
            kind,
            key,
            Preconditions {
                uid: Some(uid.into()),
                resource_version: None,
            },
        )
        .await
    }

    /// The same, but it fails if the object has changed since it had this version.
    pub async fn delete_unchanged(&self, kind: Kind, key: &Key, version: &str) -> Result<()> {
        self.delete_if(
            kind,
            key,
            Preconditions {
                uid: None,
                resource_version: Some(version.into()),
            },
        )
        .await
    }

    async fn delete_if(&self, kind: Kind, key: &Key, preconditions: Preconditions) -> Result<()> {
        let params = DeleteParams::background().preconditions(preconditions);
        match self
            .call_for_object(requests(kind, &key.scope()).delete(&key.name, &params)?)
            .await
        {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// One GET, with its own deadline.
    pub async fn read<T: DeserializeOwned>(&self, path: &str, deadline: Duration) -> Result<T> {
        let request = http::Request::get(path)
            .body(Vec::new())
            .map_err(kube::Error::HttpError)?;
        self.traffic
            .admit(resource_of(request.uri().path()))
            .await?;
        let answer = self.note_excess(self.attempt(request, deadline).await)?;
        let weight = limits::check_weight(&answer.bytes).map_err(|error| {
            ApiError::new(
                ErrorKind::Excessive,
                format!("one answer is too large: {error}"),
            )
        });
        self.note_excess(weight)?;
        answer::decode(&answer.bytes)
    }

    /// What hides this connection's credentials in a text.
    pub fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        mask.add_all(&Arc::new(credential::secrets_of(&self.shared.config)));
        mask
    }

    async fn call_for_object(&self, request: HttpRequest) -> Result<Object> {
        let answer = self.note_excess(self.call(request).await)?;
        self.object(&answer.bytes, None)
    }

    pub(super) fn object(&self, json: &[u8], kept: Option<fn(&Object) -> usize>) -> Result<Object> {
        self.note_excess(answer::object(json, kept, &self.traffic.allowance))
    }

    /// A target that goes past a limit is dropped as a whole, which frees all that is held of it.
    pub(super) fn note_excess<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if error.kind == ErrorKind::Excessive && !self.traffic.contact.is_hub() {
                self.end_session(error.clone());
            }
        })
    }

    /// Has the heartbeat give the cluster up, for this cause.
    pub fn end_session(&self, cause: ApiError) {
        let _ = self.shared.fatal.set(cause);
        self.traffic.suspect.notify_one();
    }

    pub fn is_of_the_leader(&self) -> bool {
        self.shared.fence.allows()
    }

    pub fn fatal_error(&self) -> Option<ApiError> {
        self.shared.fatal.get().cloned()
    }

    pub(super) async fn call(&self, request: HttpRequest) -> Result<Answer> {
        let _turn = if is_a_change(&request) {
            self.shared.writes.acquire().await.ok()
        } else {
            None
        };
        let mut attempts = 1;
        loop {
            self.traffic
                .admit(resource_of(request.uri().path()))
                .await?;
            if !request.method().is_safe() && !self.shared.fence.allows() {
                return Err(ApiError::no_answer("this replica is not the leader"));
            }
            match self.attempt(request.clone(), DEADLINE).await {
                Err(error)
                    if error.kind == ErrorKind::Throttled && attempts < THROTTLED_ATTEMPTS =>
                {
                    attempts += 1;
                }
                Err(error) if error.suggests_outage() => {
                    self.traffic.suspect.notify_one();
                    return Err(error);
                }
                result => return result,
            }
        }
    }

    async fn attempt(&self, request: HttpRequest, deadline: Duration) -> Result<Answer> {
        let exchange =
            async { Answer::read(self.send(request).await?, &self.traffic.allowance).await };
        self.within(deadline, exchange).await
    }

    /// Gives the body of a response that is no refusal.
    pub(super) async fn send(&self, request: HttpRequest) -> Result<Download> {
        let is_secret = resource_of(request.uri().path()) == kinds::SECRET.plural;
        let secret = is_secret.then(|| request.body().clone());
        let error = match self.transport().oneshot(request.map(Body::from)).await {
            Ok(response) if response.status().is_success() => return Ok(response.into_body()),
            Ok(response) => answer::refusal(response, &self.traffic.allowance).await,
            Err(error) => error.into(),
        };
        let mut mask = self.mask();
        if let Some(Ok(secret)) = secret.map(|json| serde_json::from_slice::<Object>(&json)) {
            mask.add_all(&Arc::new(secret.secret_data()));
        }
        Err(error.quoted(&mask))
    }

    pub(super) async fn within<T>(
        &self,
        deadline: Duration,
        exchange: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        // Boxed, so that no caller holds room for it while it waits for a turn.
        let answer = Box::pin(tokio::time::timeout(deadline, exchange));
        match self.closed.run_until_cancelled(answer).await {
            Some(Ok(answer)) => answer,
            Some(Err(_)) => Err(ApiError::timeout(deadline)),
            None => Err(ApiError::no_answer("the connection was closed")),
        }
    }
}

fn application(kind: Kind, key: &Key, manifest: &impl Serialize) -> Result<HttpRequest> {
    // An unknown field is refused all the same; validation only has the server parse twice.
    let params = PatchParams::apply(FIELD_MANAGER)
        .force()
        .validation_ignore();
    let request =
        requests(kind, &key.scope()).patch(&key.name, &params, &Patch::Apply(manifest))?;
    Ok(request.map(|json| encoding::fit_for_yaml(&json)))
}

pub(super) fn requests(kind: Kind, scope: &Scope) -> Request {
    Request::new(kind.path(scope))
}
