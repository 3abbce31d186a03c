//! What the commands show on a terminal.

use std::{path::Path, process::Command};

use e2e::{fault_proxy::FaultProxy, operator::run, pool::LEADER_LABEL, process::Process};

use super::bed::{Bed, canary_wave};
use crate::prelude::*;

const ESCAPE: char = '\u{1b}';
const REDRAW: &str = "\u{1b}[H\u{1b}[J";
const WIDTH: usize = 80;

/// Runs commands in a world's namespace, on a terminal of `WIDTH` columns.
struct Terminal<'a> {
    world: &'a World,
    kubeconfig: &'a Path,
    lines: usize,
}

impl Terminal<'_> {
    fn command(&self, line: &str, variables: &str) -> Command {
        let line = format!("{line} -n {}", self.world.hub.namespace);
        let command = self.world.command(self.kubeconfig, &line);
        let words = [command.get_program()]
            .into_iter()
            .chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        let shell = format!(
            "stty cols {WIDTH} rows {}; TERM=xterm {variables} {}",
            self.lines,
            words.join(" ")
        );
        let mut script = Command::new(e2e::tools::find("script").expect("util-linux's script"));
        script
            .args(["--quiet", "--command", &shell, "/dev/null"])
            .env_remove("NO_COLOR");
        script
    }

    fn run(&self, line: &str, variables: &str) -> String {
        let outcome = run(&mut self.command(line, variables), "");
        outcome.stdout.replace('\r', "")
    }

    /// Starts a command that goes on redrawing.
    fn watch(&self, line: &str) -> Watch {
        let mut command = self.command(&format!("{line} --watch"), "NO_COLOR=1");
        let process = self
            .world
            .sandbox
            .spawn(&line.replace(' ', "-"), &mut command);
        Watch(process.expect("script starts"))
    }
}

struct Watch(Process);

impl Watch {
    /// Waits for a screen that has `part`, and has been drawn to its end.
    async fn screen_with(&self, part: &str) -> String {
        wait::until(async || {
            let log = self.0.log().replace('\r', "");
            let finished = log.rsplit_once(REDRAW).unwrap_or_default().0;
            let mut screens = finished.split(REDRAW).skip(1);
            let screen = screens.find(|screen| screen.contains(part));
            screen
                .map(String::from)
                .ok_or_else(|| format!("no screen has {part}: {log}"))
        })
        .await
    }

    fn screens(&self) -> usize {
        self.0.log().matches(REDRAW).count()
    }
}

/// A screen fits if its lines, wrapped, leave one for the cursor.
#[track_caller]
fn assert_fits(screen: &str, terminal: &Terminal) {
    let widths = screen.lines().map(|line| line.chars().count());
    let lines: usize = widths.map(|width| width.div_ceil(WIDTH).max(1)).sum();
    assert!(lines < terminal.lines, "{lines} lines:\n{screen}");
}

async fn soaking_fleet() -> Bed {
    let bed = Bed::start(json!({})).await;
    bed.edit(json!({"rollout": {"waves": canary_wave(600)}}))
        .await;
    bed.ship("v2").await;
    bed.reaches("Soaking", "").await;
    bed
}

#[tokio::test]
async fn a_terminal_gets_a_summary_colour_rows_that_fit_and_a_progress_display() {
    let bed = soaking_fleet().await;
    let terminal = Terminal {
        world: &bed.world,
        kubeconfig: &bed.world.hub.plane.admin_kubeconfig(),
        lines: 15,
    };

    let plain = terminal.run("status", "NO_COLOR=1");
    assert!(
        plain.starts_with("4 Horizons: 4 ready\n1 fleet: 1 Soaking\n"),
        "{plain}"
    );
    let rows = plain.lines().filter(|line| line.contains("dash"));
    assert_eq!(
        rows.filter(|line| line.chars().count() <= WIDTH).count(),
        5,
        "{plain}"
    );
    assert!(!plain.contains(ESCAPE), "{plain:?}");
    assert_contains(&terminal.run("status", ""), "\u{1b}[32m4 ready\u{1b}[0m");
    let piped = bed.world.cli("status -A").ok();
    assert!(
        piped.starts_with("NAMESPACE") && piped.contains("http://dash-c4."),
        "{piped}"
    );

    let watch = terminal.watch("rollout status dash");
    let screen = watch.screen_with("Fleet ").await;
    for part in [
        "[##########] 1/1",
        "its soak [----------] ",
        "4 members: 1 Soaking, 3 Pending",
        "more;",
    ] {
        assert_contains(&screen, part);
    }
    assert_fits(&screen, &terminal);
    let drawn = watch.screens();
    wait::that("the soak's time to run", async || {
        watch.screens() > drawn + 2
    })
    .await;
}

#[tokio::test]
async fn a_watch_keeps_its_warnings_on_the_screen_and_has_fewer_rows_for_them() {
    let bed = soaking_fleet().await;
    let world = &bed.world;
    for shard in ["east", "west"] {
        let lease = json!({
            "metadata": {"labels": {LEADER_LABEL: "true"}},
            "spec": {"renewTime": "2001-01-01T00:00:00.000000Z"},
        });
        world.registry.put("Lease", shard, lease).await;
    }
    let proxy = FaultProxy::start(&world.hub.plane, "").unwrap();
    let kubeconfig = world.kubeconfig_through(&proxy);
    let terminal = |lines| Terminal {
        world,
        kubeconfig: &kubeconfig,
        lines,
    };
    let watches = [
        ("status", terminal(17)),
        ("rollout status dash", terminal(21)),
    ];
    let watches = watches.map(|(line, terminal)| (terminal.watch(line), terminal));

    for (watch, terminal) in &watches {
        let screen = watch.screen_with("-clusters west").await;
        assert_contains(&screen, "-clusters east");
        assert_contains(&screen, "more;");
        assert_fits(&screen, terminal);
    }

    proxy.set(|faults| (faults.failing, faults.only) = (Some((500, 1.0)), "leases"));
    for (watch, terminal) in &watches {
        let screen = watch.screen_with("can't list the operator's Leases").await;
        assert_fits(&screen, terminal);
    }
}
