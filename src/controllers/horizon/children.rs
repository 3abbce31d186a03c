//! Reads and writes of one Horizon's children, the same for every kind and every cluster.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use super::{
    failure::Failure,
    plan::{
        self, Write,
        fields::{self, Seize},
        ownership::Owner,
    },
};
use crate::{
    clusters::{
        Session,
        live::{APPLIED_HASH, HUB_ID, Live},
    },
    k8s::{
        cache::Cache,
        client::{ApiError, ErrorKind, Object},
    },
    meta::{Key, Kind, kinds},
    render::Child,
};

/// No stored object has this version, so an apply that demands it can only create.
const ONLY_IF_ABSENT: &str = "1";

pub struct Children<'a> {
    pub session: &'a Session,
    pub owner: Owner<'a>,
    /// Nothing suggests that any child exists, so a miss in the cache is not worth a request.
    pub is_new: bool,
    /// What was done, for the Event.
    pub done: Mutex<Vec<String>>,
}

pub struct Converged {
    pub live: Arc<Live>,
    pub written: bool,
}

impl Children<'_> {
    /// Starts a kind's list ahead of its use, so that a pass waits for all of them at once.
    pub fn prefetch(&self, kind: Kind, wanted: bool) -> Arc<Cache<Live>> {
        self.session
            .children(kind, &self.owner.key.namespace, wanted)
    }

    pub async fn cache(&self, kind: Kind, wanted: bool) -> Result<Arc<Cache<Live>>, ApiError> {
        let cache = self.prefetch(kind, wanted);
        self.session.listed(&cache).await?;
        Ok(cache)
    }

    /// Our children of a kind whose names start with `prefix`.
    pub fn owned(&self, cache: &Cache<Live>, prefix: &str) -> Vec<(Key, Arc<Live>)> {
        let mut all = cache.with_prefix(&self.owner.key.sibling(prefix));
        all.retain(|(_, live)| self.owner.owns(live) && !live.terminating);
        all
    }

    /// The child of this name, ready to be applied to. Fails if the object there isn't ours.
    pub async fn find(
        &self,
        kind: Kind,
        name: &str,
        ask_server: bool,
    ) -> Result<Option<Arc<Live>>, Failure> {
        let key = self.owner.key.sibling(name);
        let failed = |error| Failure::of_request(format!("read {kind} {key}"), &error);
        let mut live = self.cache(kind, true).await.map_err(failed)?.get(&key);
        if live.is_none() && ask_server {
            // The cache is filtered by label, so it can't see a stranger of the same name.
            let found = self
                .session
                .connection
                .get(kind, &key)
                .await
                .map_err(failed)?;
            live = found.map(|object| Arc::new(Live::of(kind, &object)));
        }
        let Some(live) = live else { return Ok(None) };
        self.owner.check(kind, &key, &live)?;
        if live.terminating {
            let message = format!(
                "{kind} {key} is being deleted; it is made anew once its finalizers let it go"
            );
            return Err(Failure {
                reason: None,
                message,
                transient: true,
            });
        }
        if live.managed_by_cobaltcore {
            return self
                .seize(kind, &key, &live, Seize::Predecessor)
                .await
                .map(Some);
        }
        Ok(Some(live))
    }

    pub async fn ensure(&self, child: Child) -> Result<Converged, Failure> {
        let live = self.find(child.kind, &child.name, !self.is_new).await?;
        let hash = plan::hash(&child.manifest);
        self.converge(child, &hash, live, false).await
    }

    /// With `exact_version`, the write fails if the object has changed since it was read.
    pub async fn converge(
        &self,
        child: Child,
        hash: &str,
        live: Option<Arc<Live>>,
        exact_version: bool,
    ) -> Result<Converged, Failure> {
        let Child {
            kind,
            name,
            mut manifest,
        } = child;
        let key = self.owner.key.sibling(&name);
        manifest["metadata"]["annotations"][APPLIED_HASH] = hash.into();
        self.owner
            .hub
            .inspect(|hub| manifest["metadata"]["annotations"][HUB_ID] = json!(hub));
        let write = match (plan::write(&manifest, hash, live.as_deref()), &live) {
            (None, Some(live)) => {
                return Ok(Converged {
                    live: live.clone(),
                    written: false,
                });
            }
            (write, _) => write.unwrap_or(Write::Create),
        };
        match &live {
            None => manifest["metadata"]["resourceVersion"] = ONLY_IF_ABSENT.into(),
            Some(live) if exact_version => {
                manifest["metadata"]["resourceVersion"] = json!(live.resource_version)
            }
            Some(_) => {}
        }
        live.iter()
            .for_each(|live| manifest["metadata"]["uid"] = json!(live.uid));

        let cache = self.prefetch(kind, true);
        let error = match cache
            .keep(self.session.connection.apply(kind, &key, &manifest))
            .await
        {
            Ok(reply) => {
                let live = latest(&cache, kind, &reply);
                let _ = live.result_of.set(hash.into());
                let verb = match write {
                    Write::Create => "created",
                    Write::Update => "updated",
                    Write::Repair => "repaired",
                };
                self.done.lock().push(format!("{verb} {kind} {name}"));
                return Ok(Converged {
                    live,
                    written: true,
                });
            }
            Err(error) => error,
        };
        let mut failure = Failure::of_request(format!("apply {kind} {key}"), &error);
        if let Some(live) =
            live.filter(|_| matches!(error.kind, ErrorKind::Invalid | ErrorKind::Immutable))
        {
            // An immutable ConfigMap with other content can only be made anew. And a manifest that
            // was valid before is refused only for what somebody has added, such as another port.
            if kind == kinds::CONFIG_MAP && error.kind == ErrorKind::Immutable {
                self.delete(kind, &key, &live).await?;
                failure.transient = true;
            } else if write == Write::Repair {
                self.seize(kind, &key, &live, Seize::WholeSpec).await?;
                failure.transient = true;
            }
        }
        Err(failure)
    }

    pub async fn delete(&self, kind: Kind, key: &Key, live: &Live) -> Result<(), Failure> {
        let deleted = self.session.connection.delete(kind, key, &live.uid).await;
        deleted.map_err(|error| Failure::of_request(format!("delete {kind} {key}"), &error))?;
        self.prefetch(kind, false)
            .forget(key, |known| known.uid == live.uid);
        self.done
            .lock()
            .push(format!("deleted {kind} {}", key.name));
        Ok(())
    }

    async fn seize(
        &self,
        kind: Kind,
        key: &Key,
        live: &Live,
        what: Seize,
    ) -> Result<Arc<Live>, Failure> {
        let (connection, cache) = (&self.session.connection, self.prefetch(kind, true));
        let seized = async {
            let object = connection
                .get(kind, key)
                .await?
                .map(|object| object.json())
                .unwrap_or_default();
            let metadata = json!({"resourceVersion": live.resource_version, "managedFields": fields::seize(&object, what)});
            connection
                .merge(kind, key, &json!({"metadata": metadata}))
                .await
        };
        let reply = seized
            .await
            .map_err(|error| Failure::of_request(format!("take over {kind} {key}"), &error))?;
        self.done
            .lock()
            .push(format!("took over {kind} {}", key.name));
        Ok(latest(&cache, kind, &reply))
    }
}

/// The cache's entry for a reply, unless the cache is at another version.
fn latest(cache: &Cache<Live>, kind: Kind, reply: &Object) -> Arc<Live> {
    let cached = cache
        .get(&reply.meta.key())
        .filter(|live| *live.resource_version == reply.meta.resource_version);
    cached.unwrap_or_else(|| Arc::new(Live::of(kind, reply)))
}
