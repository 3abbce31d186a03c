//! The secret-store gate, and the referenced objects: the cluster's own, or copies from the hub.

use std::sync::Arc;

use tokio::time::Instant;

use super::{SECRETS, rotation};
use crate::{
    api::{
        conditions::Finding,
        horizon::HorizonSpec,
        reason::Reason,
        references::{self, Keys, Reference},
    },
    clusters::{HUB, Session},
    controllers::horizon::{children::Children, failure::Failure, pass::Pass},
    meta::{Data, Key, kinds},
    render::{Child, Dashboard, Inputs},
};

/// Why the step can't go on.
enum Halt {
    Waiting(Finding),
    Failed(Failure),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// Gives what the pod template needs, once all of it is there.
pub async fn run(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
    may_copy: bool,
) -> Option<Inputs> {
    let started = Instant::now();
    let resolved = async {
        store_gate(pass, children.session, &dashboard.spec).await?;
        let (inputs, copies) = resolve_all(pass, children, dashboard).await?;
        for copy in copies.into_iter().filter(|_| may_copy) {
            children
                .ensure(copy)
                .await
                .map_err(|failure| explain_copy(failure, pass))?;
        }
        Ok(inputs)
    };
    match resolved.await {
        Ok(inputs) => {
            let source = if inputs
                .copies
                .contains_key(&references::secret_key(&dashboard.spec).object)
            {
                ", copied from the hub"
            } else {
                ""
            };
            let message = format!(
                "the key is in Secret {}{source}",
                dashboard.spec.secret_key_ref.name
            );
            pass.finish(
                SECRETS,
                started,
                Ok(Finding::yes(Reason::SecretsAvailable, message)),
            );
            return Some(inputs);
        }
        Err(Halt::Waiting(finding)) => {
            SECRETS.observe(started);
            pass.alert(SECRETS.condition, finding);
        }
        Err(Halt::Failed(failure)) => drop(pass.finish(SECRETS, started, Err(failure))),
    }
    None
}

fn explain_copy(mut failure: Failure, pass: &Pass<'_>) -> Failure {
    if failure.reason.is_none() && !failure.transient {
        failure.message += &format!(
            "; or create the referenced object on cluster {} itself, which needs no copy",
            pass.horizon.cluster
        );
    }
    failure
}

async fn store_gate(pass: &Pass<'_>, session: &Session, spec: &HorizonSpec) -> Result<(), Halt> {
    let default = &pass.controller.options.default_secret_store;
    let (kind, key) = match &spec.secret_store_ref {
        Some(store) if store.is_namespaced() => {
            (kinds::SECRET_STORE, pass.horizon.key.sibling(&store.name))
        }
        Some(store) => (
            kinds::CLUSTER_SECRET_STORE,
            Key::cluster_scoped(&store.name),
        ),
        None if default.is_empty() || !session.serves(kinds::CLUSTER_SECRET_STORE) => return Ok(()),
        None => (kinds::CLUSTER_SECRET_STORE, Key::cluster_scoped(default)),
    };
    let waiting = |reason, message| Err(Halt::Waiting(Finding::no(reason, message)));
    if kind == kinds::CLUSTER_SECRET_STORE
        && pass.controller.hub.scope != crate::meta::Scope::Cluster
    {
        let message = format!(
            "an operator confined by --namespace can't read {kind} {key}; name a SecretStore in spec.secretStoreRef"
        );
        return waiting(Reason::ClusterSecretStoreUnsupported, message);
    }
    let problem = match session.serves(kind) {
        false => "can't exist, as the cluster doesn't serve external-secrets.io/v1; install External Secrets".into(),
        true => match session.store(kind, &key).await.as_ref().map(Option::as_deref) {
            Ok(Some(Ok(()))) => return Ok(()),
            Ok(Some(Err(why))) => format!("is not Ready ({why}); repair it"),
            Ok(None) => "does not exist; create it".into(),
            Err(error) => return Err(Failure::of_request(format!("read {kind} {key}"), error).into()),
        },
    };
    waiting(
        Reason::SecretStoreNotReady,
        format!("{kind} {key} {problem}, or name another store in spec.secretStoreRef"),
    )
}

async fn resolve_all(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    dashboard: &Dashboard<'_>,
) -> Result<(Inputs, Vec<Child>), Halt> {
    let needed = references::needed_by(&dashboard.spec);
    pass.status.held_by_target.retain(|held| {
        needed
            .keys()
            .any(|reference| reference.to_string() == *held)
    });
    let (mut inputs, mut copies) = (Inputs::default(), Vec::new());
    for (reference, keys) in &needed {
        let key = dashboard.key.sibling(&reference.name);
        let key_name = dashboard.spec.secret_key_ref.key();
        let is_key = *reference == references::secret_key(&dashboard.spec).object;
        let waiting = |problem: String| {
            let reason = if is_key {
                Reason::WaitingForSecretKey
            } else {
                Reason::WaitingForReference
            };
            Halt::Waiting(Finding::no(
                reason,
                format!("{} {key} {problem}", reference.kind),
            ))
        };
        let (content, from_hub) = locate(pass, children, reference, keys)
            .await?
            .map_err(waiting)?;
        if let Some(lacking) = keys.iter().find(|key| {
            content
                .get(key)
                .is_none_or(|value| value.is_empty() && is_key && *key == key_name)
        }) {
            let place = if from_hub {
                "the hub".into()
            } else {
                place(pass)
            };
            return Err(waiting(format!(
                "on {place} has no value under the key {lacking:?}; add one"
            )));
        }
        inputs.digest(&dashboard.spec, reference, &content);
        let rotating = dashboard
            .spec
            .key_rotation
            .as_ref()
            .zip(content.get(key_name))
            .filter(|_| is_key);
        if let Some(rotating) = rotating {
            copies
                .push(rotation::next_ring(pass, children, dashboard, rotating, &mut inputs).await?);
        }
        // A ring is the key's copy.
        if from_hub
            && (rotating.is_none()
                || references::read_by_pods(&dashboard.spec)
                    .iter()
                    .any(|entry| entry.object == *reference)
                || keys.len() > 1)
        {
            let copy = crate::render::copies::render(dashboard, reference, keys, &content);
            inputs.copies.insert(reference.clone(), copy.name.clone());
            copies.push(copy);
        }
    }
    Ok((inputs, copies))
}

/// The content and whether it must be copied from the hub, or else what to do about its absence.
async fn locate(
    pass: &mut Pass<'_>,
    children: &Children<'_>,
    reference: &Reference,
    keys: &Keys,
) -> Result<Result<(Arc<Data>, bool), String>, Failure> {
    let (kind, key) = (reference.kind, pass.horizon.key.sibling(&reference.name));
    let failed = |error| Failure::of_request(format!("read {kind} {key}"), &error);
    let is_target = &*pass.horizon.cluster != HUB;
    let (entry, here) = (reference.to_string(), place(pass));
    let is_remembered = pass.status.held_by_target.contains(&entry);

    if let Some(content) = children.session.content(kind, &key).await.map_err(failed)? {
        if is_target && !is_remembered {
            pass.status.held_by_target.push(entry);
        }
        return Ok(Ok((content, false)));
    }
    let create = format!("create it with the keys {keys:?}");
    if !is_target {
        return Ok(Err(format!("does not exist; {create}")));
    }
    // A status can be lost, as in a restore, so the running pods are asked too.
    let deployment = children
        .cache(kinds::DEPLOYMENT, true)
        .await
        .map_err(failed)?
        .get(&pass.horizon.key);
    let deployment = deployment.filter(|live| children.owner.owns(live));
    if is_remembered
        || deployment.is_some_and(|live| {
            live.rollout()
                .is_some_and(|rollout| rollout.mounts.contains(reference))
        })
    {
        return Ok(Err(format!(
            "has gone from {here}, whose own was in use; restore it there, as the hub's never stands in for it"
        )));
    }
    let hub = pass.controller.hub.cluster.session().map_err(failed)?;
    let content = hub.content(kind, &key).await.map_err(failed)?;
    Ok(content.map(|content| (content, true)).ok_or(format!(
        "exists neither on {here} nor on the hub; {create} on either"
    )))
}

fn place(pass: &Pass<'_>) -> String {
    match &*pass.horizon.cluster {
        HUB => "the hub".into(),
        target => format!("cluster {target}"),
    }
}
