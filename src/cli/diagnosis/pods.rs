//! Pods: their state, their last exit and their logs.

use anyhow::Context;
use futures::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use k8s_openapi::{
    api::core::v1::{self, ContainerStatus, PodStatus},
    jiff::Timestamp,
};
use kube::api::{Api, LogParams};

use super::site::Site;
use crate::{
    cli::output,
    meta::{self, Key, Object, Scope, kinds},
    render::labels,
};

/// A longer line comes in parts.
const MOST_LINE_BYTES: u64 = 1 << 20;

pub struct Pod {
    pub key: Key,
    created: Option<Timestamp>,
    node: String,
    state: String,
    /// The dashboard's, or else the first. Any other is a sidecar.
    container_name: Option<String>,
    container: ContainerStatus,
}

pub async fn of_dashboard(site: &Site, horizon: &Key) -> anyhow::Result<Vec<Pod>> {
    let selector = meta::labels::query(&labels::selector(&horizon.name));
    list(site, &horizon.scope(), &selector).await
}

pub async fn list(site: &Site, scope: &Scope, selector: &str) -> anyhow::Result<Vec<Pod>> {
    let listed = site.client.list(kinds::POD, scope, selector).await;
    let listed = listed.map_err(|error| site.failure("list the pods", &error))?;
    Ok(listed.iter().map(Pod::of).collect())
}

impl Pod {
    pub const HEADER: &[&str] = &["NAME", "STATE", "RESTARTS", "AGE", "NODE", "LAST EXIT"];

    fn of(object: &Object) -> Self {
        let spec: v1::PodSpec = object.spec().unwrap_or_default();
        let status: PodStatus = object.status().unwrap_or_default();
        let mut names = spec.containers.iter().map(|container| &container.name);
        let container_name = names.clone().find(|name| *name == labels::DASHBOARD);
        let container_name = container_name.or(names.next()).cloned();
        let mut containers = status.container_statuses.iter().flatten();
        let container = containers.find(|it| Some(&it.name) == container_name.as_ref());
        let container = container.cloned().unwrap_or_default();
        Self {
            key: object.meta.key(),
            created: object.meta.created_at(),
            node: spec.node_name.unwrap_or_default(),
            state: match object.meta.deletion_timestamp {
                Some(_) => "Terminating".into(),
                None => state(&status, &container),
            },
            container_name,
            container,
        }
    }

    pub fn is_running(&self) -> bool {
        let state = self.container.state.as_ref();
        state.is_some_and(|state| state.running.is_some())
    }

    pub fn has_restarted(&self) -> bool {
        self.last_exit().is_some() || self.container.restart_count > 0
    }

    pub fn has_started(&self) -> bool {
        self.is_running() || self.has_restarted()
    }

    fn last_exit(&self) -> Option<&v1::ContainerStateTerminated> {
        let states = [&self.container.state, &self.container.last_state];
        let mut states = states.into_iter().flatten();
        states.find_map(|state| state.terminated.as_ref())
    }

    pub fn cells(&self, now: Timestamp) -> Vec<String> {
        let last_exit = self.last_exit().map(|exit| {
            let reason = exit.reason.as_deref().unwrap_or("Error");
            let at = exit.finished_at.as_ref();
            let ago = at.map(|at| format!(", {} ago", output::age(at.0, now)));
            format!("{reason} ({}){}", exit.exit_code, ago.unwrap_or_default())
        });
        let age = self.created.map(|at| output::age(at, now));
        vec![
            self.key.name.to_string(),
            self.state.clone(),
            self.container.restart_count.to_string(),
            age.unwrap_or_default(),
            self.node.clone(),
            last_exit.unwrap_or_default(),
        ]
    }

    /// Gives each line of the log to `take`, until the log ends.
    pub async fn read_log(
        &self,
        site: &Site,
        mut params: LogParams,
        mut take: impl FnMut(&str) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        params.container.clone_from(&self.container_name);
        let pods = Api::<v1::Pod>::namespaced(site.client.kube.clone(), &self.key.namespace);
        let action = format!("read the log of pod {}", self.key.name);
        let opened = pods.log_stream(&self.key.name, &params).await;
        let mut log = Box::pin(opened.map_err(|error| site.failure(&action, &error.into()))?);
        let broke_off = || format!("the log of pod {} broke off", self.key.name);
        while let Some(line) = next_line(&mut log).await.with_context(broke_off)? {
            take(&line)?;
        }
        Ok(())
    }
}

async fn next_line(log: impl AsyncBufRead + Unpin) -> std::io::Result<Option<String>> {
    let mut bytes = Vec::new();
    let length = log
        .take(MOST_LINE_BYTES)
        .read_until(b'\n', &mut bytes)
        .await?;
    let text = String::from_utf8_lossy(&bytes);
    Ok((length > 0).then(|| output::one_line(text.trim_end())))
}

fn state(pod: &PodStatus, container: &ContainerStatus) -> String {
    let state = container.state.clone().unwrap_or_default();
    let mut conditions = pod.conditions.iter().flatten();
    let unscheduled = conditions.find(|it| it.type_ == "PodScheduled" && it.status == "False");
    let causes = [
        pod.reason.clone(),
        unscheduled.and_then(|condition| condition.reason.clone()),
        state.waiting.and_then(|waiting| waiting.reason),
        state.terminated.and_then(|ended| ended.reason),
    ];
    match causes.into_iter().flatten().next() {
        Some(cause) => cause,
        None if container.ready => "Ready".into(),
        None if state.running.is_some() => "NotReady".into(),
        None => "Pending".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::object;

    #[test]
    fn a_row_gives_the_state_and_the_last_exit_of_the_dashboard_s_own_container() {
        let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": "1970-01-01T00:00:00Z"}});
        let of =
            |container| json!({"containerStatuses": [{"name": "mesh", "ready": true}, container]});
        for (status, expected) in [
            (json!({}), ["Pending", ""]),
            (json!({"reason": "Evicted"}), ["Evicted", ""]),
            (
                json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}),
                ["Unschedulable", ""],
            ),
            (
                of(json!({"name": "horizon", "state": {"running": {}}})),
                ["NotReady", ""],
            ),
            (
                of(json!({"name": "horizon", "ready": true, "lastState": killed})),
                ["Ready", "OOMKilled (137), 5m ago"],
            ),
            (
                of(
                    json!({"name": "horizon", "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": killed}),
                ),
                ["CrashLoopBackOff", "OOMKilled (137), 5m ago"],
            ),
        ] {
            let spec = json!({"containers": [{"name": "mesh"}, {"name": "horizon"}]});
            let pod = Pod::of(&object(&json!({"spec": spec, "status": status})));
            let cells = pod.cells(Timestamp::from_second(300).unwrap());
            assert_eq!([&cells[1], &cells[5]], expected, "{status}");
        }
    }
}
