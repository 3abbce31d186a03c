//! What a dashboard shows beyond bare Horizon: plugins, themes, logos and colours.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::SourceRef;

/// These go into file names, Python's import system and styles as they are.
pub const NAME_PATTERN: &str = r"^[a-z0-9][-_a-z0-9]{0,62}$";
pub const MODULE_PATTERN: &str = r"^[A-Za-z_][A-Za-z0-9_]*(\.[A-Za-z_][A-Za-z0-9_]*)*$";
pub const COLOR_PATTERN: &str = r"^#([0-9A-Fa-f]{3}){1,2}$";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Plugin {
    /// The service, such as heat, octavia, designate or manila.
    #[schemars(pattern(NAME_PATTERN))]
    pub name: String,
    /// The Python package with the plugin's enabled files, such as our_ui.enabled. Default: found by the name.
    #[schemars(length(max = 253), pattern(MODULE_PATTERN))]
    pub module: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Theme {
    /// The name that branding.theme and other themes know it by.
    #[schemars(pattern(NAME_PATTERN))]
    pub name: String,
    /// What the users' menu shows. Default: the name.
    #[schemars(length(min = 1, max = 128))]
    pub label: Option<String>,
    /// A .tar.gz of the theme's folder, of at most 2,000 entries and 32 MiB when unpacked.
    pub from: SourceRef,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Branding {
    /// The one theme to show: one of spec.themes, or of the image. Default: users choose among default and spec.themes.
    #[schemars(length(min = 1))]
    pub theme: Option<String>,
    /// Colours in place of the theme's own, each as "#rrggbb" or "#rgb".
    pub colors: Option<Colors>,
    /// An SVG for the top bar.
    pub logo: Option<SourceRef>,
    /// An SVG for the login page.
    pub splash_logo: Option<SourceRef>,
    /// An ICO file for the browser's tab.
    pub favicon: Option<SourceRef>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Colors {
    /// Of links, the main buttons and the chosen panel.
    #[schemars(pattern(COLOR_PATTERN))]
    pub primary: Option<String>,
    /// Of what has gone well.
    #[schemars(pattern(COLOR_PATTERN))]
    pub success: Option<String>,
    /// Of hints.
    #[schemars(pattern(COLOR_PATTERN))]
    pub info: Option<String>,
    /// Of warnings.
    #[schemars(pattern(COLOR_PATTERN))]
    pub warning: Option<String>,
    /// Of errors, and of buttons that delete.
    #[schemars(pattern(COLOR_PATTERN))]
    pub danger: Option<String>,
}

impl Colors {
    /// Those that are set, each with its field's name, which is also Bootstrap's.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("primary", &self.primary),
            ("success", &self.success),
            ("info", &self.info),
            ("warning", &self.warning),
            ("danger", &self.danger),
        ]
        .into_iter()
        .filter_map(|(name, color)| Some((name, color.as_deref()?)))
    }
}
