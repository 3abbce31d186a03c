//! A child as it is on a cluster, cut down to what a reconcile reads.

pub mod fields;
pub mod inherited;
pub mod login;
pub mod pods;
pub mod rollout;
pub mod route;

use internment::ArcIntern;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::{login::CheckJob, rollout::Rollout, route::acceptance};
pub use crate::meta::HUB_ID;
use crate::{
    api,
    meta::{APPLIED_HASH, FIELD_MANAGER, Kind, Meta, Object, kinds},
    registry::Mark,
    render::{labels, names},
};

/// The term of the hub that last wrote it, unless that is the first of its id.
pub const HUB_TERM: &str = "horizon.c5c3.io/hub-term";
/// On a Service: the mark of a restored hub that is about to take over.
pub const HUB_SUCCESSOR: &str = "horizon.c5c3.io/hub-successor";
/// The same mark, once a hub that still runs has objected to it.
pub const HUB_OBJECTION: &str = "horizon.c5c3.io/hub-objection";
pub const COBALTCORE_MANAGER: &str = "cobaltcore-operator";

pub struct Live {
    pub uid: Box<str>,
    pub resource_version: Box<str>,
    pub created: Option<Timestamp>,
    pub terminating: bool,
    pub claim: Claim,
    pub applied_hash: Option<Box<str>>,
    /// Our entry of `managedFields`. Whoever changes a field takes it out of this set. It is
    /// most of a child's size, and the same for most children of a kind.
    pub owned_fields: Option<ArcIntern<str>>,
    pub other_writers: OtherWriters,
    pub detail: Detail,
}

/// What `managedFields` shows of anybody but us.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
pub struct OtherWriters {
    pub exist: bool,
    /// One of them has added to the spec, or changed it.
    pub wrote_spec: bool,
    pub include_cobaltcore: bool,
    /// Our entry can't be taken at its word: see `fields::TakeOver::Restored`.
    pub obscure_ours: bool,
}

/// Whom an object says it belongs to.
#[derive(Default)]
pub struct Claim {
    /// The Horizon that all three owner labels name, in the object's own namespace.
    pub labelled: Option<Box<str>>,
    pub hub: Option<Box<str>>,
    pub mark: Option<Box<Mark>>,
    pub successor: Option<Box<Mark>>,
    pub controller: Option<Controller>,
    pub instance: Option<Box<str>>,
}

pub struct Controller {
    pub is_horizon: bool,
    pub name: Box<str>,
    pub uid: Box<str>,
}

impl Claim {
    fn of(meta: &Meta) -> Self {
        let is_labelled = meta.label(labels::OWNER_KIND) == Some(api::HORIZON.name)
            && meta.label(labels::OWNER_NAMESPACE) == Some(&meta.namespace);
        // The settings' label holds only the start of a long name, so their own name is read.
        let of_settings = meta
            .label(labels::CONFIG_BASE)
            .and(meta.name.rsplit_once(names::SETTINGS_INFIX));
        let mark = |annotation| {
            meta.annotation(annotation)
                .and_then(Mark::parse)
                .map(Box::new)
        };
        Self {
            labelled: meta
                .label(labels::OWNER_NAME)
                .filter(|_| is_labelled)
                .map(Into::into),
            hub: meta.annotation(HUB_ID).map(Into::into),
            mark: mark(HUB_TERM),
            successor: mark(HUB_SUCCESSOR),
            controller: meta.controller().map(|owner| Controller {
                is_horizon: owner.kind == api::HORIZON.name
                    && owner.api_version.starts_with(api::GROUP),
                name: owner.name.as_str().into(),
                uid: owner.uid.as_str().into(),
            }),
            instance: meta
                .label(labels::INSTANCE)
                .or(of_settings.map(|(horizon, _)| horizon))
                .map(Into::into),
        }
    }

    /// The Horizon to trigger when the object changes.
    pub fn horizon(&self) -> Option<&str> {
        let controller = self
            .controller
            .as_ref()
            .filter(|controller| controller.is_horizon);
        self.labelled
            .as_deref()
            .or(controller.map(|controller| &*controller.name))
            .or(self.instance.as_deref())
    }
}

pub enum Detail {
    None,
    Deployment(Box<Rollout>),
    /// Why no parent has accepted the route, if none has.
    Route(Result<(), String>),
    Job(Box<CheckJob>),
}

impl Live {
    pub fn reducer(kind: Kind) -> fn(&Object) -> Option<Self> {
        match kind {
            kinds::ROUTE => |object| Some(Self::of(kinds::ROUTE, object)),
            kinds::DEPLOYMENT => |object| Some(Self::of(kinds::DEPLOYMENT, object)),
            kinds::JOB => |object| Some(Self::of(kinds::JOB, object)),
            _ => |object| Some(Self::without_detail(object)),
        }
    }

    /// For every other kind, a watch of the metadata is enough.
    pub fn reads_status(kind: Kind) -> bool {
        matches!(kind, kinds::DEPLOYMENT | kinds::ROUTE | kinds::JOB)
    }

    pub fn of(kind: Kind, object: &Object) -> Self {
        let mut live = Self::without_detail(object);
        let is_theirs = live.other_writers.include_cobaltcore;
        live.detail = match kind {
            kinds::DEPLOYMENT => {
                Detail::Deployment(Box::new(Rollout::of_deployment(object, is_theirs)))
            }
            kinds::ROUTE => Detail::Route(acceptance(object)),
            kinds::JOB => Detail::Job(Box::new(CheckJob::of(object))),
            _ => Detail::None,
        };
        live
    }

    pub fn rollout(&self) -> Option<&Rollout> {
        if let Detail::Deployment(rollout) = &self.detail {
            Some(rollout)
        } else {
            None
        }
    }

    pub fn check_job(&self) -> Option<&CheckJob> {
        if let Detail::Job(job) = &self.detail {
            Some(job)
        } else {
            None
        }
    }

    fn without_detail(object: &Object) -> Self {
        let meta = &object.meta;
        let managers = managers(object);
        let ours = managers.iter().find(|entry| entry.is_ours());
        Self {
            uid: meta.uid.as_str().into(),
            resource_version: meta.resource_version.as_str().into(),
            created: meta.created_at(),
            terminating: meta.deletion_timestamp.is_some(),
            claim: Claim::of(meta),
            applied_hash: meta.annotation(APPLIED_HASH).map(Into::into),
            owned_fields: ours.and_then(|entry| Some(entry.fields_v1?.get().into())),
            other_writers: OtherWriters {
                exist: managers.len() > usize::from(ours.is_some()),
                wrote_spec: managers.iter().any(Manager::has_foreign_spec),
                include_cobaltcore: managers
                    .iter()
                    .any(|entry| entry.name == COBALTCORE_MANAGER),
                obscure_ours: ours.is_some_and(|ours| {
                    ours.is_older_than(meta)
                        || managers
                            .iter()
                            .any(|entry| entry.is_restorer() || entry.has_string_data())
                }),
            },
            detail: Detail::None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manager<'a> {
    #[serde(rename = "manager")]
    name: String,
    operation: String,
    subresource: Option<String>,
    time: Option<Time>,
    #[serde(borrow)]
    fields_v1: Option<&'a RawValue>,
}

impl Manager<'_> {
    fn is_ours(&self) -> bool {
        self.name == FIELD_MANAGER && self.operation == "Apply"
    }

    /// An autoscaler's count comes through a subresource, and clashes with nothing.
    fn has_foreign_spec(&self) -> bool {
        !self.is_ours() && self.subresource.is_none() && self.owns("spec")
    }

    /// Whether it has written the whole object, with the label that only we give.
    fn is_restorer(&self) -> bool {
        self.operation == "Update" && self.owns(labels::MANAGED_BY.0)
    }

    /// The server moves that into `data`, and doesn't note that we have lost anything.
    fn has_string_data(&self) -> bool {
        self.owns("stringData")
    }

    /// Such an entry comes from a backup. An honest one is older only by the time of admission.
    fn is_older_than(&self, object: &Meta) -> bool {
        let times = self.time.as_ref().zip(object.created_at());
        times.is_some_and(|(written, created)| created.duration_since(written.0).as_secs() > 60)
    }

    fn owns(&self, field: &str) -> bool {
        self.fields_v1
            .is_some_and(|fields| fields.get().contains(&format!(r#""f:{field}""#)))
    }
}

fn managers(object: &Object) -> Vec<Manager<'_>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata<'a> {
        #[serde(borrow)]
        managed_fields: Vec<Manager<'a>>,
    }
    object
        .part("metadata")
        .map(|metadata: Metadata| metadata.managed_fields)
        .unwrap_or_default()
}
