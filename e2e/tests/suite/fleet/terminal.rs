//! What the commands show on a terminal.

use std::process::Command;

use e2e::operator::run;

use super::bed::{Bed, canary_wave};
use crate::prelude::*;

const ESCAPE: char = '\u{1b}';
const REDRAW: &str = "\u{1b}[H\u{1b}[J";

/// Runs a command on a terminal of 80 columns and this many lines, with these variables.
fn on_a_terminal(bed: &Bed, line: &str, lines: usize, variables: &str) -> String {
    let world = &bed.world;
    let line = format!("{line} -n {}", world.hub.namespace);
    let command = world.command(&world.hub.plane.admin_kubeconfig(), &line);
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    let shell = format!(
        "stty cols 80 rows {lines}; TERM=xterm {variables} {}",
        words.join(" ")
    );
    let mut script = Command::new(e2e::tools::find("script").expect("util-linux's script"));
    script
        .args(["--quiet", "--command", &shell, "/dev/null"])
        .env_remove("NO_COLOR");
    run(&mut script, "").stdout.replace('\r', "")
}

#[tokio::test]
async fn a_terminal_gets_a_summary_colour_rows_that_fit_and_a_progress_display() {
    let bed = Bed::start(json!({})).await;
    bed.edit(json!({"rollout": {"waves": canary_wave(600)}}))
        .await;
    bed.ship("v2").await;
    bed.reaches("Soaking", "").await;

    let plain = on_a_terminal(&bed, "status", 24, "NO_COLOR=1");
    assert!(
        plain.starts_with("4 Horizons: 4 ready\n1 fleet: 1 Soaking\n"),
        "{plain}"
    );
    let rows = plain.lines().filter(|line| line.contains("dash"));
    assert_eq!(
        rows.filter(|line| line.chars().count() <= 80).count(),
        5,
        "{plain}"
    );
    assert!(!plain.contains(ESCAPE), "{plain:?}");
    assert_contains(
        &on_a_terminal(&bed, "status", 24, ""),
        "\u{1b}[32m4 ready\u{1b}[0m",
    );
    let piped = bed.world.cli("status -A").ok();
    assert!(
        piped.starts_with("NAMESPACE") && piped.contains("http://dash-c4."),
        "{piped}"
    );

    let watched = on_a_terminal(&bed, "rollout status dash --timeout 4s", 15, "NO_COLOR=1");
    let screens: Vec<_> = watched.split(REDRAW).skip(1).collect();
    assert!(screens.len() > 1, "the soak's time doesn't run: {watched}");
    for part in [
        "[##########] 1/1",
        "its soak [----------] ",
        "4 members: 1 Soaking, 3 Pending",
        "more;",
    ] {
        assert_contains(screens[0], part);
    }
    assert!(screens[0].lines().count() < 15, "{}", screens[0]);
}
