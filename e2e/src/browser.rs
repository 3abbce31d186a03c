//! A real browser: Chromium without a window, driven over WebDriver.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::geteuid;
use serde_json::{Value, json};

use crate::{
    process::{Process, Sandbox, free_port, output_of},
    text, tools, wait,
};

/// Debian's. They need too many libraries to be unpacked into the cache.
const PACKAGES: [&str; 3] = ["chromium", "chromium-driver", "fonts-dejavu-core"];

pub struct Browser {
    pub client: Client,
    _driver: Process,
    _sandbox: Sandbox,
}

fn install() -> Result<()> {
    if tools::find("chromedriver").is_ok() {
        return Ok(());
    }
    let advice = format!(
        "a browser is needed: apt-get install {}",
        PACKAGES.join(" ")
    );
    ensure!(geteuid().is_root(), advice);
    output_of(Command::new("apt-get").arg("update")).context(advice.clone())?;
    let mut apt = Command::new("apt-get");
    apt.args(["install", "--yes", "--no-install-recommends"]);
    output_of(apt.args(PACKAGES)).context(advice).map(drop)
}

impl Browser {
    pub async fn start() -> Result<Self> {
        install()?;
        let (sandbox, port) = (Sandbox::new("browser")?, free_port());
        let mut driver = Command::new(tools::find("chromedriver")?);
        driver
            .arg(format!("--port={port}"))
            .env("TMPDIR", &sandbox.folder);
        let driver = sandbox.spawn("chromedriver", &mut driver)?;

        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
        ];
        flags.extend(geteuid().is_root().then_some("--no-sandbox"));
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(
            [("goog:chromeOptions".into(), json!({"args": flags}))]
                .into_iter()
                .collect(),
        );
        let address = format!("http://127.0.0.1:{port}");
        let client =
            wait::until(async || builder.connect(&address).await.map_err(|it| it.to_string()))
                .await;
        Ok(Self {
            client,
            _driver: driver,
            _sandbox: sandbox,
        })
    }

    /// Runs a function's body in the page, and gives what it returns.
    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.expect(script)
    }

    /// What a reader sees of the elements that match, with `|` between them and single spaces within.
    pub async fn text(&self, selector: &str) -> String {
        let script = format!(
            r"return [...document.querySelectorAll({})].filter(it => it.checkVisibility())
                .map(it => it.innerText.trim().replace(/\s+/g, ' ')).join(' | ')",
            json!(selector)
        );
        text(&self.run(&script).await).into()
    }

    pub async fn shows(&self, selector: &str, part: &str) -> String {
        wait::until(async || match self.text(selector).await {
            shown if shown.contains(part) => Ok(shown),
            shown => Err(format!("{selector} shows {shown:?}, and not {part:?}")),
        })
        .await
    }

    pub async fn click(&self, selector: &str) {
        let element = self.client.find(Locator::Css(selector)).await;
        element.expect(selector).click().await.expect(selector);
    }

    /// Sends keys to the element that has the focus.
    pub async fn press(&self, keys: &str) {
        let focused = self.client.active_element().await.expect("an element");
        focused.send_keys(keys).await.expect(keys);
    }
}
