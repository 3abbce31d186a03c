//! The errors of a dashboard's users. The hub has them only while a change is on trial, so a pod is asked.

use anyhow::{Context, anyhow};
use k8s_openapi::jiff::Timestamp;

use super::site::Site;
use crate::{
    api::{StoredHorizon, fleet::trial::Counts},
    dashboard::live::rollout::Rollout,
    meta::kinds,
    probe::{proxied::Proxied, report::PodReport, state::Check},
    render::exposure,
};

pub async fn summary(site: &Site, horizon: &StoredHorizon) -> String {
    match counts(site, horizon).await {
        Ok(Counts { requests: 0, .. }) => "no request in the last 15 minutes".into(),
        Ok(counts) => format!(
            "{} of {} requests failed ({:.0}%) in the last 15 minutes",
            counts.errors,
            counts.requests,
            counts.error_percent()
        ),
        Err(error) => format!("unknown: {error:#}"),
    }
}

async fn counts(site: &Site, horizon: &StoredHorizon) -> anyhow::Result<Counts> {
    let deployment = site.client.get(kinds::DEPLOYMENT, &horizon.key).await;
    let deployment = deployment.map_err(|error| site.failure("read the Deployment", &error))?;
    let rollout = Rollout::of_deployment(&deployment.context("there is no Deployment")?, false);
    let token = rollout.report_token.as_deref();
    let proxied = Proxied {
        client: &site.client,
        scheme: horizon.spec.as_ref().map_or("http", exposure::pod_scheme),
        service: &horizon.key,
        prefix: horizon.path_prefix(),
        report_token: Some(token.context("pods count requests from template version 3")?),
    };
    let answer = proxied.probe(Check::LoginPage, None).await;
    let answer = answer.context("the API server doesn't pass the question on")?;
    let body = answer.body.ok_or_else(|| anyhow!(answer.finding.message))?;
    let report = PodReport::parse(&body, Timestamp::now()).context("the pod sends no report")?;
    Ok(report
        .traffic
        .iter()
        .fold(Counts::default(), |sum, bucket| sum + bucket.counts))
}
