//! Lays an `Overview` out for one request. Pure. The templates escape every text.

use askama::Template;
use k8s_openapi::jiff::Timestamp;

use super::overview::{FAILING, Fleet, Overview, Tile};
use crate::{
    cli::{
        diagnosis::page::{Block, Page},
        output,
        rollout::{
            history,
            status::report::{tone_of_wave, waits_for},
        },
        table::{self, Tone},
    },
    meta::Key,
    rollout::survey::WaveSurvey,
};

/// Further fleets get one line each, which leads to their picture.
const MOST_PICTURES: usize = 4;
/// With more dashboards than this, those that need nobody get a tile with only their name.
const MOST_LARGE: usize = 24;
/// And with more than this, one with only their symbol.
const MOST_NAMED: usize = 300;
/// However many there are, so many of a column's dashboards that need somebody get a large tile.
const MOST_IN_TROUBLE: usize = 6;

/// Why the page may not show how things are.
#[derive(Default)]
pub struct Doubts {
    pub warnings: Vec<String>,
    pub note: Option<&'static str>,
}

/// The page's query.
#[derive(Default)]
pub struct Filter {
    /// As namespace/name.
    pub fleet: String,
    pub text: String,
}

#[derive(Template)]
#[template(path = "page.html")]
pub struct Picture<'a> {
    place: &'a str,
    filter: &'a Filter,
    doubts: Doubts,
    summary: String,
    fleets: Vec<FleetPicture<'a>>,
    more_fleets: Vec<&'a Fleet>,
    others: Tiles<'a>,
}

struct FleetPicture<'a> {
    fleet: &'a Fleet,
    counts: Vec<Count>,
    waves: Vec<Column<'a>>,
}

/// A line of the legend.
struct Count {
    tone: Tone,
    symbol: char,
    state: String,
    dashboards: usize,
}

struct Column<'a> {
    wave: &'a WaveSurvey,
    tone: Tone,
    waits_for: String,
    /// The percentage that is done, and the time that is left.
    soak: Option<(usize, String)>,
    tiles: Tiles<'a>,
}

struct Tiles<'a> {
    large: Vec<&'a Tile>,
    small: Vec<&'a Tile>,
    are_small_ones_named: bool,
}

impl<'a> Picture<'a> {
    /// `place` says which namespaces are shown.
    pub fn of(
        overview: &'a Overview,
        place: &'a str,
        filter: &'a Filter,
        doubts: Doubts,
        now: Timestamp,
    ) -> Self {
        let words: Vec<_> = filter
            .text
            .split_whitespace()
            .map(str::to_lowercase)
            .collect();
        let matching = |tiles: &'a [Tile]| -> Vec<_> {
            tiles.iter().filter(|tile| tile.matches(&words)).collect()
        };
        let (mut fleets, mut more_fleets) = (Vec::new(), Vec::new());
        for fleet in &overview.fleets {
            let tiles = matching(&fleet.tiles);
            let is_chosen = filter.fleet.is_empty() || filter.fleet == fleet.key.to_string();
            if !is_chosen || tiles.is_empty() && !words.is_empty() {
                continue;
            }
            if fleets.len() < MOST_PICTURES {
                fleets.push(FleetPicture::of(fleet, &tiles, now));
            } else {
                more_fleets.push(fleet);
            }
        }
        let mut others = matching(&overview.others);
        others.retain(|_| filter.fleet.is_empty());
        Self {
            place,
            filter,
            doubts,
            summary: summary(overview),
            fleets,
            more_fleets,
            others: Tiles::of(&others, others.len()),
        }
    }
}

fn summary(overview: &Overview) -> String {
    let members = overview.fleets.iter().flat_map(|fleet| &fleet.tiles);
    let tiles: Vec<_> = members.chain(&overview.others).collect();
    let failing = tiles.iter().filter(|tile| tile.tone == Tone::Bad).count();
    let fleets = output::counted(overview.fleets.len(), "fleet");
    let dashboards = output::counted(tiles.len(), "dashboard");
    format!("{fleets}, {dashboards}, {failing} {FAILING}")
}

impl<'a> FleetPicture<'a> {
    fn of(fleet: &'a Fleet, tiles: &[&'a Tile], now: Timestamp) -> Self {
        let states = fleet
            .tiles
            .iter()
            .map(|tile| (tile.tone, (tile.symbol, &tile.state)));
        let counts = table::tally(states).into_iter();
        let counts = counts.map(|(tone, (symbol, state), dashboards)| Count {
            tone,
            symbol,
            state: state.clone(),
            dashboards,
        });
        let waves = fleet.report.waves.as_deref().unwrap_or_default();
        // The last wave is not in the spec, so it is no news that it is empty.
        let is_shown =
            |(index, wave): &(usize, &WaveSurvey)| wave.members > 0 || index + 1 < waves.len();
        let columns = waves.iter().enumerate().filter(is_shown).map(|(_, wave)| {
            let mut own = tiles.to_vec();
            own.retain(|tile| tile.wave == wave.name);
            Column {
                wave,
                tone: tone_of_wave(wave),
                waits_for: waits_for(wave).join(", and "),
                soak: wave
                    .soak
                    .map(|soak| (soak.percent_done(now), soak.time_left(now))),
                tiles: Tiles::of(&own, tiles.len()),
            }
        });
        Self {
            fleet,
            counts: counts.collect(),
            waves: columns.collect(),
        }
    }
}

impl<'a> Tiles<'a> {
    /// `tiles` have the gravest first, and stand among `all` in their picture.
    fn of(tiles: &[&'a Tile], all: usize) -> Self {
        let large = if all <= MOST_LARGE {
            tiles.len()
        } else {
            let in_trouble = tiles.iter().take_while(|tile| tile.tone <= Tone::Waiting);
            in_trouble.take(MOST_IN_TROUBLE).count()
        };
        let (large, small) = tiles.split_at(large);
        Self {
            large: large.into(),
            small: small.into(),
            are_small_ones_named: all <= MOST_NAMED,
        }
    }

    fn is_empty(&self) -> bool {
        self.large.is_empty() && self.small.is_empty()
    }
}

/// What a tile opens.
#[derive(Template)]
#[template(path = "dashboard.html")]
pub struct Description<'a> {
    pub horizon: &'a Key,
    pub page: Page,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tile(name: &str, tone: Tone) -> Tile {
        Tile {
            horizon: Key::new("ns", name),
            title: name.into(),
            wave: String::new(),
            tone,
            symbol: '!',
            state: format!("{tone:?}"),
            detail: String::new(),
        }
    }

    #[test]
    fn tiles_shrink_as_they_get_more_but_the_first_in_trouble_stay_large() {
        for (bad, good, expected) in [
            (1, 23, (24, 0, true)),
            (1, 24, (1, 24, true)),
            (0, 300, (0, 300, true)),
            (100, 3400, (6, 3494, false)),
        ] {
            let tones = [vec![Tone::Bad; bad], vec![Tone::Good; good]].concat();
            let all: Vec<_> = tones.into_iter().map(|tone| tile("a", tone)).collect();
            let tiles = Tiles::of(&Vec::from_iter(&all), all.len());
            let found = (
                tiles.large.len(),
                tiles.small.len(),
                tiles.are_small_ones_named,
            );
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn a_filter_keeps_the_tiles_that_have_each_of_its_words() {
        let overview = Overview {
            fleets: Vec::new(),
            others: vec![
                tile("north-1", Tone::Bad),
                tile("north-2", Tone::Good),
                tile("south", Tone::Bad),
            ],
        };
        for (text, expected) in [
            ("", "north-1 north-2 south"),
            ("NORTH", "north-1 north-2"),
            (" bad north ", "north-1"),
            ("failing", "north-1 south"),
            ("west", ""),
        ] {
            let filter = Filter {
                text: text.into(),
                ..Filter::default()
            };
            let picture = Picture::of(
                &overview,
                "",
                &filter,
                Doubts::default(),
                Timestamp::UNIX_EPOCH,
            );
            let titles: Vec<_> = picture
                .others
                .large
                .iter()
                .map(|tile| tile.title.as_str())
                .collect();
            assert_eq!(titles.join(" "), expected);
        }
    }
}
