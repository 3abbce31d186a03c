//! One cluster's `kube::Client`, and the requests about one object in the forms that we make them.

use std::{sync::Arc, time::Duration};

use kube::{
    Api, Config,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
    core::Request,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    encoding::{as_the_server_encodes, fit_for_yaml},
    layers,
    raw_object::RawObject,
    state::{ClientState, ClusterState, Fence},
};
use crate::meta::{ApiError, ErrorKind, FIELD_MANAGER, Key, Kind, Object, Result, Scope, limits};

/// What an object takes beside its text.
const OBJECT_OVERHEAD: usize = 256;

#[derive(Clone)]
pub struct ClusterClient {
    pub kube: kube::Client,
    pub state: Arc<ClientState>,
}

impl ClusterClient {
    pub fn new(state: ClientState) -> Result<Self> {
        let state = Arc::new(state);
        let kube = layers::client(&state)?;
        Ok(Self { kube, state })
    }

    /// A client that no Lease fences, no heartbeat closes and no metric counts.
    pub fn standalone(config: impl Into<Arc<Config>>) -> Result<Self> {
        let (cluster, closed) = (ClusterState::new(None, false), CancellationToken::new());
        Self::new(ClientState::new(
            cluster,
            config.into(),
            Fence::default(),
            closed,
        ))
    }

    pub(super) fn api<const METADATA_ONLY: bool>(
        &self,
        kind: Kind,
        scope: &Scope,
    ) -> Api<RawObject<METADATA_ONLY>> {
        match scope {
            Scope::Cluster => Api::all_with(self.kube.clone(), &kind),
            Scope::Namespace(name) => Api::namespaced_with(self.kube.clone(), name, &kind),
        }
    }

    pub async fn get(&self, kind: Kind, key: &Key) -> Result<Option<Object>> {
        match self.decode(self.api::<false>(kind, &key.scope()).get(&key.name).await) {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    /// A forced server-side apply. A UID or resourceVersion in `manifest` is a precondition.
    pub async fn apply(&self, kind: Kind, key: &Key, manifest: impl Serialize) -> Result<Object> {
        let patch = Patch::Apply(fit_for_yaml(manifest)?);
        self.patch::<false>(kind, key, &apply_params(), &patch)
            .await
    }

    /// The same, but the reply has only the object's metadata.
    pub async fn apply_for_metadata(
        &self,
        kind: Kind,
        key: &Key,
        manifest: impl Serialize,
    ) -> Result<Object> {
        let patch = Patch::Apply(fit_for_yaml(manifest)?);
        self.patch::<true>(kind, key, &apply_params(), &patch).await
    }

    /// With the same preconditions.
    pub async fn merge_patch(&self, kind: Kind, key: &Key, patch: &Value) -> Result<Object> {
        let patch = Patch::Merge(to_raw_value(patch)?);
        self.patch::<false>(kind, key, &PatchParams::default(), &patch)
            .await
    }

    pub async fn json_patch(
        &self,
        kind: Kind,
        key: &Key,
        operations: Vec<Value>,
    ) -> Result<Object> {
        let patch = Patch::Json(serde_json::from_value(operations.into())?);
        self.patch::<false>(kind, key, &PatchParams::default(), &patch)
            .await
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
            Some(manager) => (
                PatchParams::apply(manager).force(),
                Patch::Apply(fit_for_yaml(body)?),
            ),
            None => (PatchParams::default(), Patch::Merge(to_raw_value(body)?)),
        };
        let params = params.dry_run().validation_strict();
        self.patch::<false>(kind, key, &params, &patch).await
    }

    async fn patch<const METADATA_ONLY: bool>(
        &self,
        kind: Kind,
        key: &Key,
        params: &PatchParams,
        patch: &Patch<Box<RawValue>>,
    ) -> Result<Object> {
        let api = self.api::<METADATA_ONLY>(kind, &key.scope());
        self.decode(api.patch(&key.name, params, patch).await)
    }

    /// Replaces the whole status of the object with this UID.
    pub async fn patch_status(
        &self,
        kind: Kind,
        key: &Key,
        uid: &str,
        status: impl Serialize,
    ) -> Result<Object> {
        let patch = Patch::<()>::Json(serde_json::from_value(json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]))?);
        let api = self.api::<false>(kind, &key.scope());
        self.decode(
            api.patch_status(&key.name, &PatchParams::default(), &patch)
                .await,
        )
    }

    pub async fn create(
        &self,
        kind: Kind,
        scope: &Scope,
        manifest: &impl Serialize,
    ) -> Result<Object> {
        let object = as_the_server_encodes(manifest)?.into();
        self.decode(
            self.api(kind, scope)
                .create(&PostParams::default(), &object)
                .await,
        )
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
        let object = as_the_server_encodes(manifest)?.into();
        self.decode(self.api(kind, scope).create(&params, &object).await)
    }

    pub async fn create_subresource(
        &self,
        kind: Kind,
        key: &Key,
        subresource: &str,
        body: &Value,
    ) -> Result<Object> {
        let (api, params) = (self.api::<false>(kind, &key.scope()), PostParams::default());
        self.decode::<false>(
            api.create_subresource(subresource, &key.name, &params, body)
                .await,
        )
    }

    /// Deletes the object with this UID, if it is still there.
    pub async fn delete(&self, kind: Kind, key: &Key, uid: &str) -> Result<()> {
        let preconditions = Preconditions {
            uid: Some(uid.into()),
            resource_version: None,
        };
        self.delete_if(kind, key, preconditions).await
    }

    /// The same, but it fails if the object has changed since it had this version.
    pub async fn delete_unchanged(&self, kind: Kind, key: &Key, version: &str) -> Result<()> {
        let preconditions = Preconditions {
            uid: None,
            resource_version: Some(version.into()),
        };
        self.delete_if(kind, key, preconditions).await
    }

    /// `Api::delete` would decode the whole reply.
    async fn delete_if(&self, kind: Kind, key: &Key, preconditions: Preconditions) -> Result<()> {
        let params = DeleteParams::background().preconditions(preconditions);
        let request = Request::new(kind.path(&key.scope())).delete(&key.name, &params);
        let request = request.map_err(kube::Error::BuildRequest)?;
        match self.decode::<false>(self.kube.request(request).await) {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    /// One GET with a deadline of its own, whose answer is weighed before it is decoded.
    pub async fn read<T: DeserializeOwned>(&self, path: &str, deadline: Duration) -> Result<T> {
        let request = http::Request::get(path).body(Vec::new());
        let answer = self
            .kube
            .request_text(request.map_err(kube::Error::HttpError)?);
        let answer = timeout(deadline, answer)
            .await
            .map_err(|_| ApiError::timeout(deadline))?;
        let json = answer.map_err(|error| self.failure(error))?;
        limits::check_weight(json.as_bytes()).map_err(|error| {
            let message = format!("one answer is too large: {error}");
            self.failure(ApiError::new(ErrorKind::Excessive, message))
        })?;
        Ok(serde_json::from_str(&json)?)
    }

    fn decode<const METADATA_ONLY: bool>(
        &self,
        reply: kube::Result<RawObject<METADATA_ONLY>>,
    ) -> Result<Object> {
        self.object(&reply.map_err(|error| self.failure(error))?.json, None)
    }

    /// `kept` is how much of the object will stay in memory, if not all.
    pub(super) fn object(
        &self,
        json: &RawValue,
        kept: Option<fn(&Object) -> usize>,
    ) -> Result<Object> {
        let mut object: Object = serde_json::from_str(json.get())?;
        let bytes = kept.map_or(json.get().len(), |kept| kept(&object));
        let charge = self.state.cluster.allowance.charge(bytes + OBJECT_OVERHEAD);
        object.charge = Some(Arc::new(charge.map_err(|error| self.failure(error))?));
        Ok(object)
    }

    /// The error in words that are safe to show. A target that has exceeded a limit is disconnected,
    /// which frees all that is held of it.
    pub(super) fn failure(&self, error: impl Into<ApiError>) -> ApiError {
        let mut error = error.into();
        error.message = self.state.mask().quote(&error.message);
        if error.kind == ErrorKind::AnswerTooLarge {
            error.kind = ErrorKind::Excessive;
        }
        if error.kind == ErrorKind::Excessive && self.state.cluster.is_target {
            self.state.disconnect(error.clone());
        }
        error
    }
}

fn apply_params() -> PatchParams {
    // An unknown field is refused all the same; validation only has the server parse twice.
    PatchParams::apply(FIELD_MANAGER)
        .force()
        .validation_ignore()
}
