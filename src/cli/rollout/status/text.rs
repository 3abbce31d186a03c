//! A `RolloutReport` as a terminal or a pipe gets it.

use k8s_openapi::jiff::Timestamp;

use super::report::{RolloutReport, detail_of, tone_of_member, tone_of_wave, waits_for};
use crate::{
    cli::{
        output,
        table::{self, Screen, Table},
    },
    rollout::survey::{MemberSurvey, WaveSurvey},
};

/// `fits_one_screen` leaves out the members for which a terminal has no line.
pub fn of(report: &RolloutReport, screen: Screen, fits_one_screen: bool) -> String {
    let revision = report.revision.map(|number| format!(", revision {number}"));
    let mut above = vec![format!(
        "Fleet {}/{}{}: {}\n{}\n",
        report.namespace,
        report.name,
        revision.unwrap_or_default(),
        screen.paint(report.tone, &output::one_line(&report.reason)),
        output::one_line(report.message_without_command())
    )];
    above.extend(report.waves.as_ref().map(|all| waves(all, screen)));
    let below = (!report.commands.is_empty())
        .then(|| format!("To move it on:\n  {}\n", report.commands.join("\n  ")));

    let mut members: Vec<_> = report.members.iter().flatten().collect();
    if screen.is_terminal() && !members.is_empty() || members.len() > table::LONG {
        let states = members
            .iter()
            .map(|it| (tone_of_member(it), it.state.to_string()));
        above.push(format!(
            "{}: {}\n",
            output::counted(members.len(), "member"),
            screen.tally(states)
        ));
    }
    let most_rows = if fits_one_screen {
        let others = above.iter().chain(&below).map(|part| format!("{part}\n"));
        screen.without(&others.collect::<String>()).rows_that_fit()
    } else {
        table::LONG
    };
    if members.len() > most_rows {
        members.sort_by_key(|member| tone_of_member(member));
    }
    let table = (!members.is_empty()).then(|| {
        let header = ["CLUSTER", "WAVE", "REVISION", "STATE", "DETAIL"];
        let rows = members
            .iter()
            .map(|it| (tone_of_member(it), member_row(it)));
        let table = Table::new(&header, rows).coloured(&["STATE"]);
        table
            .optional(&["REVISION"])
            .at_most(most_rows)
            .text(screen)
    });
    let parts: Vec<_> = above.into_iter().chain(table).chain(below).collect();
    parts.join("\n")
}

/// A pipe gets nothing that changes with the time alone, so that `--watch` appends only news.
fn waves(waves: &[WaveSurvey], screen: Screen) -> String {
    let now = Timestamp::now();
    let rows = waves.iter().map(|wave| {
        let mut updated = format!("{}/{}", wave.updated, wave.members);
        let mut waits = waits_for(wave);
        if screen.is_terminal() {
            updated = format!("{} {updated}", table::bar(wave.updated, wave.members));
            waits.extend(wave.soak.map(|soak| {
                let bar = table::bar(soak.percent_done(now), 100);
                format!("its soak {bar} {} left", soak.time_left(now))
            }));
        }
        let cells = [
            wave.name.clone(),
            wave.state.to_string(),
            updated,
            waits.join(", and "),
        ];
        (tone_of_wave(wave), cells.into())
    });
    let table = Table::new(&["WAVE", "STATE", "UPDATED", "WAITS FOR"], rows);
    table.coloured(&["STATE", "UPDATED"]).text(screen)
}

fn member_row(member: &MemberSurvey) -> Vec<String> {
    let revision = member.revision.map(|number| number.to_string());
    vec![
        member.cluster.to_string(),
        member.wave.clone(),
        revision.unwrap_or_default(),
        member.state.to_string(),
        detail_of(member),
    ]
}
