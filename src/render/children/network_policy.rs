//! The NetworkPolicy.

use k8s_openapi::{
    api::networking::v1::{
        NetworkPolicy, NetworkPolicyEgressRule, NetworkPolicyIngressRule, NetworkPolicyPeer,
        NetworkPolicyPort, NetworkPolicySpec,
    },
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
        util::intstr::IntOrString,
    },
};
use url::Url;

use crate::{
    api::{
        Validated,
        horizon::{self, MEMCACHED_PORT},
        non_empty,
    },
    meta::{kinds, labels},
    render::{
        child::Child,
        dashboard::Dashboard,
        exposure::PORT,
        labels::{DASHBOARD, INSTANCE, LOGIN_CHECK, NAME, login_check},
    },
};

const DNS_PORT: u16 = 53;
const NO_SOURCE: &str = "spec.networkPolicy.ingress is empty, which would allow all ingress, so \
    no policy is written; add a source";

pub fn render(dashboard: &Dashboard) -> Result<Option<Child>, &'static str> {
    let Some(given) = &dashboard.spec.network_policy else {
        return Ok(None);
    };
    if given.ingress.is_empty() {
        return Err(NO_SOURCE);
    }
    let mut pods = dashboard.pod_selector();
    let mut sources = peers(dashboard, given);
    let mut egress = egress(&dashboard.spec, given);
    // The check's pod is fenced in like the dashboard's, and may reach them.
    if dashboard.spec.login_check.is_some() {
        pods = with_login_check(dashboard);
        sources.push(beside_us(LabelSelector {
            match_labels: Some(login_check(dashboard.name())),
            match_expressions: None,
        }));
        egress.push(NetworkPolicyEgressRule {
            ports: Some(vec![port("TCP", PORT)]),
            to: Some(vec![beside_us(dashboard.pod_selector())]),
        });
    }
    let policy = NetworkPolicy {
        metadata: dashboard.metadata(),
        spec: Some(NetworkPolicySpec {
            pod_selector: Some(pods),
            policy_types: Some(vec!["Ingress".into(), "Egress".into()]),
            ingress: Some(vec![NetworkPolicyIngressRule {
                ports: Some(vec![port("TCP", PORT)]),
                from: Some(sources),
            }]),
            egress: Some(egress),
        }),
    };
    Ok(Some(Child::new(kinds::NETWORK_POLICY, &policy)))
}

fn with_login_check(dashboard: &Dashboard) -> LabelSelector {
    LabelSelector {
        match_labels: Some(labels::of([(INSTANCE, dashboard.name())])),
        match_expressions: Some(vec![LabelSelectorRequirement {
            key: NAME.into(),
            operator: "In".into(),
            values: Some(vec![DASHBOARD.into(), LOGIN_CHECK.into()]),
        }]),
    }
}

/// Pods in the dashboard's own namespace.
fn beside_us(pods: LabelSelector) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        pod_selector: Some(pods),
        ..Default::default()
    }
}

fn peers(dashboard: &Dashboard, given: &horizon::NetworkPolicy) -> Vec<NetworkPolicyPeer> {
    let mut peers = Vec::new();
    for source in &given.ingress {
        peers.push(NetworkPolicyPeer {
            namespace_selector: Some(source.namespace_selector.clone()),
            pod_selector: source.pod_selector.clone(),
            ip_block: None,
        });
    }
    if let Some(gateway) = &dashboard.spec.gateway {
        let namespace = non_empty(&gateway.parent_ref.namespace);
        peers.push(whole_namespace(
            namespace.unwrap_or(&dashboard.key.namespace),
        ));
    }
    if let Some(namespace) = non_empty(&dashboard.options.operator_namespace) {
        peers.push(whole_namespace(namespace));
    }
    peers
}

fn whole_namespace(name: &str) -> NetworkPolicyPeer {
    NetworkPolicyPeer {
        namespace_selector: Some(LabelSelector {
            match_labels: Some(labels::of([("kubernetes.io/metadata.name", name)])),
            match_expressions: None,
        }),
        ..Default::default()
    }
}

fn egress(spec: &Validated, given: &horizon::NetworkPolicy) -> Vec<NetworkPolicyEgressRule> {
    let mut keystones = vec![spec.keystone_endpoint.as_str()];
    keystones.extend(
        spec.regions
            .iter()
            .map(|region| region.keystone_endpoint.as_str()),
    );

    let mut rules = vec![NetworkPolicyEgressRule {
        ports: Some(vec![port("UDP", DNS_PORT), port("TCP", DNS_PORT)]),
        to: None,
    }];
    rules.extend(tcp_rule(keystones.into_iter().map(url_port)));
    rules.extend(tcp_rule(
        spec.cache_servers.iter().map(|server| cache_port(server)),
    ));
    rules.extend(tcp_rule(
        given.openstack_apis.iter().map(|url| url_port(url)),
    ));
    rules.extend(given.additional_egress.iter().cloned());
    rules
}

fn url_port(url: &str) -> u16 {
    Url::parse(url)
        .ok()
        .and_then(|url| url.port_or_known_default())
        .unwrap_or(443)
}

fn cache_port(server: &str) -> u16 {
    let port = server
        .rsplit_once(':')
        .and_then(|(_, port)| port.parse().ok());
    port.filter(|port| *port != 0).unwrap_or(MEMCACHED_PORT)
}

fn port(protocol: &str, number: u16) -> NetworkPolicyPort {
    NetworkPolicyPort {
        protocol: Some(protocol.into()),
        port: Some(IntOrString::Int(number.into())),
        end_port: None,
    }
}

/// None without ports, as such a rule would allow every port.
fn tcp_rule(numbers: impl Iterator<Item = u16>) -> Option<NetworkPolicyEgressRule> {
    let mut ports = Vec::new();
    for next in numbers.map(|number| port("TCP", number)) {
        if !ports.contains(&next) {
            ports.push(next);
        }
    }
    (!ports.is_empty()).then_some(NetworkPolicyEgressRule {
        ports: Some(ports),
        to: None,
    })
}
