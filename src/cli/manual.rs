//! Keeps the manual in step with the commands: their reference, and every command and manifest in it.

use std::{fmt::Write, fs, path::Path};

use clap::{CommandFactory, error::ErrorKind};
use regex::Regex;
use serde_json::{Value, json};

use super::{Cli, check::Checked};
use crate::{
    api,
    fixtures::{assert_golden, merged, spec_json, yaml},
};

const PROGRAM: &str = "horizon-operator";

/// The name and the text of each file in these folders that ends so.
fn files(folders: &[&str], ending: &str) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for folder in folders {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path().display().to_string();
            if path.ends_with(ending) {
                files.push((path.clone(), fs::read_to_string(path).unwrap()));
            }
        }
    }
    files
}

fn pages() -> Vec<(String, String)> {
    files(&[".", "docs"], ".md")
}

fn matches(pattern: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|it| it[1].to_owned()).collect()
}

fn blocks(language: &str, page: &str) -> Vec<String> {
    matches(&format!("(?ms)^```{language}\n(.*?)^```"), page)
}

fn describe(command: &mut clap::Command, page: &mut String) {
    let name = command.get_bin_name().unwrap_or(PROGRAM).to_owned();
    let help = command.render_help().to_string();
    let lines: Vec<_> = help.lines().map(str::trim_end).collect();
    let title = name.strip_prefix("horizon-operator ").unwrap_or(&name);
    write!(page, "\n## {title}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    for inner in command.get_subcommands_mut() {
        describe(inner, page);
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut page = "# Command reference\n\nThis is each command's `--help`. `just update-golden` \
        generates the page.\n"
        .to_owned();
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    describe(&mut program, &mut page);
    // A variable's value on this machine follows its name.
    let values = Regex::new(r"(\[env: \w+)=[^\]]*").unwrap();
    assert_golden("docs/commands.md", &values.replace_all(&page, "$1"));
}

/// What follows our name in each command line, up to a pipe, a redirection or a comment.
fn arguments_in(lines: &str) -> Vec<String> {
    let call = r"(?m)(?:^|\| |<\(|`)(?:horizon-operator|kubectl horizon) ([^|<>#)`\n]*)";
    matches(call, &lines.replace("\\\n", " "))
}

fn parse(arguments: &str) -> Result<(), clap::Error> {
    let words = shlex::split(&format!("{PROGRAM} {arguments}")).expect(arguments);
    match super::parse(words.into_iter().map(Into::into).collect()) {
        Err(error) if error.use_stderr() => Err(error),
        _ => Ok(()),
    }
}

#[test]
fn every_command_in_the_manual_has_real_flags() {
    let program = Cli::command();
    let commands: Vec<_> = program
        .get_subcommands()
        .map(clap::Command::get_name)
        .collect();
    let mention = format!("`(?:{PROGRAM} )?((?:{}) [^`]+)`", commands.join("|"));
    let placeholder = Regex::new(r" (NAME|FLEET)\b").unwrap();
    let (mut checked, mut wrong) = (0, Vec::new());
    for (path, page) in pages() {
        let typed = matches(
            r"(?m)^(?:\$|  ) ?(.*)",
            &blocks("(?:console|text)", &page).concat(),
        );
        let lines = [blocks("sh", &page), typed].concat().join("\n");
        let whole = arguments_in(&lines).into_iter().map(|it| (it, true));
        let filled = placeholder.replace_all(&page, " example");
        let mentioned = matches(&mention, &filled).into_iter().map(|it| (it, false));
        for (arguments, is_whole) in whole.chain(mentioned) {
            checked += 1;
            let Err(error) = parse(arguments.split('|').next().unwrap()) else {
                continue;
            };
            // A sentence may leave arguments out.
            let is_short = error.kind() == ErrorKind::MissingRequiredArgument
                || error.to_string().contains("but none was supplied");
            if is_whole || !is_short {
                wrong.push(format!("{path}: {arguments}: {}", error.kind()));
            }
        }
    }
    assert!(checked > 100, "{checked}");
    assert_eq!(wrong, [""; 0]);
}

/// The whole manifest of which a block shows a part. `None` if its first line names another file.
fn manifest_of(block: &str) -> Option<Value> {
    if block.starts_with("# ") {
        return None;
    }
    let shown = yaml(block);
    if shown.get("kind").is_some() {
        return Some(shown);
    }
    assert!(shown.get("spec").is_some(), "whose part is this?\n{block}");
    let is_a_fleet = ["template", "rollout"].map(|it| shown["spec"].get(it).is_some());
    let (kind, spec) = if is_a_fleet.contains(&true) {
        let template = json!({"spec": spec_json(json!({}))});
        (
            api::FLEET,
            json!({"clusterSelector": {}, "template": template}),
        )
    } else {
        (api::HORIZON, spec_json(json!({})))
    };
    let metadata = json!({"name": "dashboard", "namespace": "openstack"});
    let base = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec});
    Some(merged(base, shown))
}

#[test]
fn every_manifest_in_the_manual_is_valid_without_a_warning() {
    let mut manifests = files(&["examples"], ".yaml");
    manifests.retain(|(_, text)| text.contains(&format!("apiVersion: {}", api::API_VERSION)));
    for (path, page) in pages() {
        let parts = blocks("yaml", &page).into_iter();
        let parts = parts.filter_map(|it| Some(manifest_of(&it)?.to_string()));
        let typed = matches("(?ms)<<EOF\n(apiVersion.*?)^EOF", &page);
        manifests.extend(parts.chain(typed).map(|it| (path.clone(), it)));
    }
    let clusters = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/clusters.yaml");
    let file = tempfile::NamedTempFile::with_suffix(".yaml").unwrap();
    let (mut valid, mut wrong) = (0, Vec::new());
    for (path, manifest) in manifests {
        fs::write(&file, &manifest).unwrap();
        let alone = Checked::from(&[file.path().into()]);
        let with_members = Checked::from(&[file.path().into(), clusters.clone()]);
        wrong.extend(with_members.unreadable);
        for answer in alone.answers.into_iter().chain(with_members.answers) {
            valid += usize::from(answer.is_valid());
            let errors = answer.verdict.errors.iter().map(ToString::to_string);
            let all = errors.chain(answer.verdict.warnings);
            wrong.extend(all.map(|it| format!("{path}: {it}")));
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(valid > 70, "{valid}");
}

#[test]
fn the_chart_and_the_manual_have_the_programs_version() {
    let version = env!("CARGO_PKG_VERSION");
    let chart = yaml(include_str!("../../helm/horizon-operator/Chart.yaml"));
    assert_eq!([&chart["version"], &chart["appVersion"]], [version; 2]);
    let changelog = matches("(?m)^## (.*)", include_str!("../../CHANGELOG.md"));
    assert_eq!(changelog[0], version);
    let mention = r"(?:horizon-operator[-:]|--version |tag[=:] ?|/v)(\d{1,2}\.\d+\.\d+)";
    for (path, page) in pages() {
        for mentioned in matches(mention, &page) {
            assert!(
                mentioned == version || path.ends_with("CHANGELOG.md"),
                "{path}: {mentioned}"
            );
        }
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &String| {
        let kept = heading
            .chars()
            .filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut dead = Vec::new();
    for (path, page) in pages() {
        for link in matches(r"\]\(([^):]+)\)", &page) {
            let (file, section) = link.split_once('#').unwrap_or((&link, ""));
            let file = match file {
                "" => path.clone().into(),
                _ => Path::new(&path).with_file_name(file),
            };
            let headings = matches(
                "(?m)^#+ (.*)",
                &fs::read_to_string(&file).unwrap_or_default(),
            );
            let has_section = section.is_empty() || headings.iter().any(|it| anchor(it) == section);
            if !file.exists() || !has_section {
                dead.push(format!("{path}: {link}"));
            }
        }
    }
    assert_eq!(dead, [""; 0]);
}
