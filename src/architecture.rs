//! Holds the code to the map in `docs/architecture.md`: who may import whom, and no rings.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use syn::{Attribute, Item, ItemMod, ItemUse, UseTree, Visibility, visit::Visit};
use walkdir::WalkDir;

/// What each folder may import, beside itself and `meta`.
const MAY_IMPORT: [(&str, &str); 16] = [
    ("flags", "api client registry"),
    ("meta", ""),
    ("telemetry", ""),
    ("api", ""),
    ("render", "api"),
    ("rollout", "api"),
    ("client", "telemetry"),
    ("registry", "telemetry api client"),
    ("probe", "api render client"),
    ("dashboard", "api render client registry probe"),
    ("webhook", "telemetry api client registry"),
    ("controllers::target", "telemetry api client registry"),
    (
        "controllers::fleet",
        "telemetry api client registry rollout",
    ),
    (
        "controllers::horizon",
        "telemetry api render client registry probe dashboard",
    ),
    (
        "operator",
        "telemetry api render client registry dashboard webhook controllers flags",
    ),
    (
        "cli",
        "api render rollout client registry probe dashboard operator flags",
    ),
];

/// A file's path as a module, such as `client::cache`.
type Module = String;

/// The source of each module, but for tests and the crate's root.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for entry in WalkDir::new(&root).min_depth(1) {
        let file = entry.unwrap().into_path();
        let relative = file.strip_prefix(&root).unwrap().to_str().unwrap();
        if let Some(path) = relative.strip_suffix(".rs")
            && !path.contains("tests")
            && ![
                "api/docs",
                "architecture",
                "fixtures",
                "fuzz",
                "lib",
                "main",
            ]
            .contains(&path)
        {
            let module = path.trim_end_matches("/mod").replace('/', "::");
            sources.insert(module, std::fs::read_to_string(&file).unwrap());
        }
    }
    sources
}

/// Every path that a file names, in a `use` or in place.
#[derive(Default)]
struct Paths(Vec<Vec<String>>);

impl Paths {
    fn add_tree(&mut self, mut prefix: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(step) => {
                prefix.push(step.ident.to_string());
                return self.add_tree(prefix, &step.tree);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_tree(prefix.clone(), item);
                }
                return;
            }
            UseTree::Name(leaf) => prefix.push(leaf.ident.to_string()),
            UseTree::Rename(leaf) => prefix.push(leaf.ident.to_string()),
            UseTree::Glob(_) => {}
        }
        self.0.push(prefix);
    }
}

impl Visit<'_> for Paths {
    /// A re-export counts for whoever uses it.
    fn visit_item_use(&mut self, item: &ItemUse) {
        if matches!(item.vis, Visibility::Inherited) {
            self.add_tree(Vec::new(), &item.tree);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(
                path.segments
                    .iter()
                    .map(|step| step.ident.to_string())
                    .collect(),
            );
        }
        syn::visit::visit_path(self, path);
    }

    /// The only modules within a file are its tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}

    fn visit_attribute(&mut self, _: &Attribute) {}
}

/// The module that `path` leads into, from within `from`.
fn resolve(from: &str, path: &[String], modules: &BTreeMap<Module, syn::File>) -> Option<Module> {
    let mut steps: Vec<_> = from.split("::").collect();
    for step in path {
        match step.as_str() {
            "crate" => steps.clear(),
            "super" => steps.truncate(steps.len() - 1),
            "self" => {}
            name => steps.push(name),
        }
    }
    let mut prefixes = (1..=steps.len())
        .rev()
        .map(|length| (length, steps[..length].join("::")));
    let (length, module) = prefixes.find(|(_, prefix)| modules.contains_key(prefix))?;
    let name = steps.get(length).copied();
    match re_exports(&modules[&module]).find(|path| path.last().map(String::as_str) == name) {
        Some(path) => resolve(&module, &path, modules),
        None => Some(module),
    }
}

fn re_exports(file: &syn::File) -> impl Iterator<Item = Vec<String>> {
    let mut paths = Paths::default();
    for item in &file.items {
        if let Item::Use(item) = item
            && !matches!(item.vis, Visibility::Inherited)
        {
            paths.add_tree(Vec::new(), &item.tree);
        }
    }
    paths.0.into_iter()
}

fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let parse = |(module, source): (_, String)| (module, syn::parse_file(&source).unwrap());
    let modules: BTreeMap<_, _> = sources().into_iter().map(parse).collect();
    let mut imports = BTreeMap::new();
    for (module, file) in &modules {
        let mut paths = Paths::default();
        paths.visit_file(file);
        let resolved = paths
            .0
            .iter()
            .filter_map(|path| resolve(module, path, &modules));
        imports.insert(
            module.clone(),
            resolved.filter(|other| other != module).collect(),
        );
    }
    imports
}

fn is_within(module: &str, folder: &str) -> bool {
    format!("{module}::").starts_with(&format!("{folder}::"))
}

#[test]
fn each_folder_imports_only_what_it_may() {
    let mut strays = Vec::new();
    for (module, imported) in imports() {
        let Some((folder, allowed)) = MAY_IMPORT
            .iter()
            .find(|(folder, _)| is_within(&module, folder))
        else {
            assert!(module == "controllers", "{module} is on no map");
            continue;
        };
        for other in imported {
            let mut folders = allowed.split(' ').chain([*folder, "meta"]);
            if !folders.any(|folder| is_within(&other, folder)) {
                strays.push(format!("{module} imports {other}"));
            }
        }
    }
    assert_eq!(strays, [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_ring() {
    // What imports nothing, or is imported by nothing, is on no ring.
    let mut rest = imports();
    loop {
        let before = rest.clone();
        rest.retain(|module, imported| {
            imported.retain(|other| before.contains_key(other));
            !imported.is_empty() && before.values().any(|others| others.contains(module))
        });
        if rest == before {
            break;
        }
    }
    assert!(rest.is_empty(), "{rest:#?}");
}

#[test]
fn plans_and_statuses_are_pure() {
    let impure =
        regex::Regex::new(r"\b(async|ClusterClient|Mutex|RwLock|Context)\b|\bnow\(\)").unwrap();
    for (module, source) in sources() {
        let folders = [
            "rollout",
            "dashboard",
            "controllers::target::plan",
            "controllers::target::status",
        ];
        if folders.iter().any(|folder| is_within(&module, folder)) {
            assert_eq!(
                impure.find(&source).map(|found| found.as_str()),
                None,
                "{module}"
            );
        }
    }
}
