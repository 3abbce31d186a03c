//! One namespace of one kind of inventory, and the rules that all kinds share. Pure.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

use serde::Deserialize;

use crate::{
    api::{Finding, Reason},
    client::ListWatch,
    meta::{Key, Kind, Meta, Object, Scope, names::short_hash},
    registry::{
        plugins::allowed::Plugins,
        registration::{
            Registration, labelling,
            namespaces::Namespaces,
            origin::Origin,
            registered::{NameClaim, Registered, Scheduling, invalid},
            secret_keys,
        },
    },
};

/// An annotation on an inventory's object: whose Horizons may use the cluster, or `*` for all.
pub const NAMESPACES: &str = "horizon.c5c3.io/namespaces";

pub struct InventoryKind {
    /// As in `--cluster-source`.
    pub name: &'static str,
    pub objects: Kind,
    pub other_versions: &'static [&'static str],
    pub selector: &'static str,
    /// If the kubeconfig is in a Secret beside the object, what its name has after the object's.
    pub secret_suffix: Option<&'static str>,
    pub read: fn(&Object, &Plugins) -> Entry,
}

/// What an inventory's object says.
pub struct Entry {
    pub name: String,
    /// `None` if it is in a Secret beside the object.
    pub registration: Option<Result<Registration, String>>,
    /// Where that credential is good.
    pub namespaces: Result<Namespaces, String>,
    pub state: State,
}

pub enum State {
    Sound,
    Paused,
    /// Why not.
    NotReady(String),
}

#[derive(Clone)]
pub struct Inventory {
    pub kind: &'static InventoryKind,
    pub namespace: String,
    /// For the clusters that don't have the annotation `NAMESPACES`.
    pub default_namespaces: Namespaces,
}

/// The content of a Secret beside an object.
pub type Kubeconfig = Result<Arc<Registration>, String>;

impl Inventory {
    pub fn source(&self) -> ListWatch {
        let mut source = ListWatch::new(self.kind.objects, Scope::namespace(&self.namespace));
        source.other_versions = self.kind.other_versions;
        source.labelled(self.kind.selector)
    }

    pub fn holds(&self, origin: &Origin) -> bool {
        origin.kind == self.kind.name && *origin.object.namespace == self.namespace
    }

    /// The Secret beside `object`, if this kind has one.
    pub fn secret_of(&self, object: &Key) -> Option<Key> {
        Some(object.sibling(&format!("{}{}", object.name, self.kind.secret_suffix?)))
    }

    pub fn register(&self, object: &Object, plugins: &Plugins) -> Registered {
        let entry = (self.kind.read)(object, plugins);
        let origin = Origin {
            kind: self.kind.name.into(),
            object: object.meta.key(),
        };
        let namespaces = self
            .allowed(&object.meta)
            .and_then(|allowed| Ok(allowed.within(&entry.namespaces?)));
        let registration = match (&namespaces, entry.registration) {
            (Err(problem), _) => Err(invalid(&origin, problem)),
            (Ok(_), Some(read)) => read
                .map(Arc::new)
                .map_err(|problem| invalid(&origin, &problem)),
            (Ok(_), None) => Err(Finding::no(
                Reason::SourceNotReady,
                format!("{} has no kubeconfig Secret yet", origin.describe()),
            )),
        };
        let (notice, scheduling) = notice(
            &origin,
            entry.state,
            object.meta.deletion_timestamp.is_some(),
        );
        let (labels, _) = labelling::split_off_tracking(&object.meta.labels);
        // No annotation is taken over, so that none can have the operator write to the object.
        let meta = Meta {
            name: entry.name,
            labels,
            creation_timestamp: object.meta.creation_timestamp.clone(),
            ..Meta::default()
        };
        versioned(Registered {
            meta,
            origin,
            namespaces: namespaces.ok(),
            registration,
            notice: Some(notice),
            scheduling,
            name_claim: NameClaim::Holder,
        })
    }

    fn allowed(&self, object: &Meta) -> Result<Namespaces, String> {
        match object.annotation(NAMESPACES).map(str::trim) {
            None => Ok(self.default_namespaces.clone()),
            Some("*") => Ok(Namespaces::All),
            Some(list) => Namespaces::parse(list.as_bytes()).map_err(|_| {
                format!(
                    "the annotation {NAMESPACES} must be a comma-separated list of namespaces, or *"
                )
            }),
        }
    }
}

impl Display for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.kind.name, self.namespace)
    }
}

fn notice(origin: &Origin, state: State, is_deleting: bool) -> (Finding, Scheduling) {
    let source = origin.describe();
    match state {
        _ if is_deleting => (
            Finding::no(Reason::SourceDeleting, format!("{source} is being deleted")),
            Scheduling::Closed,
        ),
        State::Paused => (
            Finding::no(Reason::SourcePaused, format!("{source} is paused")),
            Scheduling::OnceReached,
        ),
        State::NotReady(why) => (
            Finding::no(
                Reason::SourceNotReady,
                format!("{source} is not ready: {why}"),
            ),
            Scheduling::OnceReached,
        ),
        State::Sound => (
            Finding::yes(Reason::Listed, format!("{source} lists the cluster")),
            Scheduling::Open,
        ),
    }
}

pub fn kubeconfig_in(secret: &Object) -> Kubeconfig {
    let read =
        secret_keys::kubeconfig(&secret.meta, &secret.secret_data()).and_then(Registration::of);
    read.map(Arc::new)
        .map_err(|problem| format!("in Secret {}, {problem}", secret.meta.key()))
}

pub fn with_kubeconfig(mut registered: Registered, kubeconfig: &Kubeconfig) -> Registered {
    if registered.namespaces.is_some() {
        registered.registration = kubeconfig
            .clone()
            .map_err(|problem| invalid(&registered.origin, &problem));
    }
    versioned(registered)
}

/// A new version has the permissions reviewed, so it follows only what they depend on.
fn versioned(mut registered: Registered) -> Registered {
    let basis = format!("{:?} {:?}", registered.fingerprint(), registered.namespaces);
    registered.meta.resource_version = short_hash(basis, 12);
    registered
}

#[derive(Deserialize)]
pub struct Condition {
    #[serde(rename = "type")]
    type_: String,
    status: String,
    #[serde(default)]
    reason: String,
}

/// The first of these types that is False. Its message is left out, as that changes too often.
pub fn first_false(conditions: &[Condition], types: &[&str]) -> Option<State> {
    let is_it = |condition: &&Condition| {
        condition.status == "False" && types.contains(&condition.type_.as_str())
    };
    let Condition { type_, reason, .. } = conditions.iter().find(is_it)?;
    Some(State::NotReady(format!("{type_} is False ({reason})")))
}
