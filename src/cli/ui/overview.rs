//! What `status`, `rollout status` and `rollout history` would say of all that the page shows. Pure.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use crate::{
    api::{Contents, StoredHorizon},
    cli::{
        listing::Listing,
        rollout::{
            history,
            status::report::{RolloutReport, detail_of, tone_of_member},
        },
        status::rows::HorizonRow,
        table::Tone,
    },
    meta::Key,
    registry::{StoredTarget, shard_leases::ShardLease},
    rollout::{
        StoredFleet, StoredRevision,
        stored::revision::take_replaced,
        survey::{MemberState, MemberSurvey},
    },
};

/// In a filter, this word finds every dashboard that the summary counts under it.
pub const FAILING: &str = "failing";

/// Each list is in the order of its keys.
pub struct Objects {
    pub fleets: Vec<Arc<StoredFleet>>,
    pub horizons: Vec<Arc<StoredHorizon>>,
    pub revisions: Vec<Arc<StoredRevision>>,
    pub clusters: Vec<Arc<StoredTarget>>,
    pub leases: Vec<ShardLease>,
    /// The caller may read the revisions and the clusters.
    pub can_survey: bool,
}

/// By namespace. They are kept for what they have rendered.
pub type Listings = BTreeMap<Arc<str>, Listing>;

pub struct Overview {
    /// Those that need a person first.
    pub fleets: Vec<Fleet>,
    /// The Horizons that no wave shows.
    pub others: Vec<Tile>,
}

pub struct Fleet {
    pub key: Key,
    pub report: RolloutReport,
    pub tiles: Vec<Tile>,
    /// The newest first.
    pub history: Vec<(Tone, Vec<String>)>,
}

/// One dashboard.
pub struct Tile {
    pub horizon: Key,
    pub title: String,
    pub wave: String,
    pub tone: Tone,
    /// Tells the states apart without colour.
    pub symbol: char,
    pub state: String,
    pub detail: String,
}

impl Overview {
    pub fn of(objects: Objects, listings: &mut Listings) -> Self {
        let mut earlier = std::mem::take(listings);
        let mut fleets = Vec::new();
        for fleet in &objects.fleets {
            let namespace = &fleet.key.namespace;
            let listing = listings.entry(namespace.clone()).or_insert_with(|| {
                let fresh = objects.listing_of(namespace);
                match earlier.remove(namespace) {
                    Some(earlier) => fresh.after(earlier),
                    None => fresh,
                }
            });
            fleets.push(Fleet::of(fleet, listing, objects.can_survey));
        }
        fleets.sort_by_key(|fleet| fleet.report.tone);

        let tiles = fleets.iter().flat_map(|fleet| &fleet.tiles);
        let shown: HashSet<_> = tiles.map(|tile| &tile.horizon).collect();
        let others = objects
            .horizons
            .into_iter()
            .filter(|it| !shown.contains(&it.key));
        let mut others: Vec<_> = others.map(|it| Tile::of_horizon(&it)).collect();
        others.sort_by_key(|tile| tile.tone);
        Self { fleets, others }
    }
}

impl Objects {
    fn listing_of(&self, namespace: &Arc<str>) -> Listing {
        let horizons = self
            .horizons
            .iter()
            .filter(|it| it.key.namespace == *namespace);
        let mut revisions = self.revisions.clone();
        revisions.retain(|it| it.key.namespace == *namespace);
        take_replaced(&mut revisions);
        let mut listing = Listing::new(
            horizons.map(|it| StoredHorizon::clone(it)).collect(),
            revisions,
            self.clusters
                .iter()
                .map(|it| StoredTarget::clone(it))
                .collect(),
        );
        listing.leases.clone_from(&self.leases);
        listing
    }
}

impl Fleet {
    fn of(fleet: &StoredFleet, listing: &Listing, can_survey: bool) -> Self {
        // The page reads no Secret. The stored revision stands in for their values.
        let survey = can_survey.then(|| listing.survey(fleet, &Contents::new()).ok());
        let mut report = RolloutReport::of(fleet, survey.flatten());
        let members = report.members.take().unwrap_or_default();
        let mut tiles: Vec<_> = members
            .iter()
            .map(|it| Tile::of_member(&fleet.key, it))
            .collect();
        tiles.sort_by_key(|tile| tile.tone);
        let mut revisions = listing.revisions.clone();
        revisions.retain(|stored| stored.fleet == *fleet.key.name);
        let mut history = history::rows(&history::entries(&revisions));
        history.reverse();
        Self {
            key: fleet.key.clone(),
            report,
            tiles,
            history,
        }
    }
}

impl Tile {
    fn of_member(fleet: &Key, member: &MemberSurvey) -> Self {
        let tone = tone_of_member(member);
        let (symbol, state) = match member.state {
            MemberState::Pending | MemberState::Updating | MemberState::Updated
                if tone == Tone::Bad =>
            {
                ('!', format!("{}, {FAILING}", member.state))
            }
            state => (symbol_of(state), state.to_string()),
        };
        Self {
            horizon: fleet.sibling(&member.name),
            title: member.cluster.to_string(),
            wave: member.wave.clone(),
            tone,
            symbol,
            state,
            detail: detail_of(member),
        }
    }

    fn of_horizon(horizon: &StoredHorizon) -> Self {
        let row = HorizonRow::of(horizon);
        Self {
            horizon: horizon.key.clone(),
            title: horizon.key.to_string(),
            wave: String::new(),
            tone: row.tone(),
            symbol: symbol_of(match row.tone() {
                Tone::Good => MemberState::Updated,
                Tone::Busy => MemberState::Updating,
                _ => MemberState::NotReady,
            }),
            state: row.state(),
            detail: row.message.unwrap_or_default(),
        }
    }

    /// Whether each word is in one of its texts, whatever the case. The words are in lower case.
    pub fn matches(&self, words: &[String]) -> bool {
        let Self {
            horizon,
            title,
            wave,
            state,
            detail,
            ..
        } = self;
        words.is_empty() || {
            let failing = if self.tone == Tone::Bad { FAILING } else { "" };
            let text =
                format!("{horizon} {title} {wave} {state} {detail} {failing}").to_lowercase();
            words.iter().all(|word| text.contains(word))
        }
    }
}

fn symbol_of(state: MemberState) -> char {
    match state {
        MemberState::Pending => '·',
        MemberState::Updating => '↻',
        MemberState::Soaking => '◔',
        MemberState::Updated => '✓',
        MemberState::NotReady | MemberState::Invalid => '!',
        MemberState::Unknown => '?',
        MemberState::Failed => '✕',
        MemberState::RolledBack => '↩',
        MemberState::Held | MemberState::Suspended => '‖',
        MemberState::Unreachable => '⊘',
    }
}
