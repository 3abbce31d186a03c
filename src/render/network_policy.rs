//! The NetworkPolicy.

use serde_json::{Value, json};
use url::Url;

use super::{Child, Dashboard, PORT, labels};
use crate::{
    api::{
        horizon::{MEMCACHED_PORT, NetworkPolicy},
        non_empty,
    },
    meta::kinds,
};

impl Dashboard<'_> {
    /// None without sources too, as a rule with no peers would admit everyone.
    pub fn network_policy(&self) -> Option<Child> {
        let policy = self
            .spec
            .network_policy
            .as_ref()
            .filter(|policy| !policy.ingress.is_empty())?;
        let spec = json!({
            "podSelector": {"matchLabels": labels::selector(self.name())},
            "policyTypes": ["Ingress", "Egress"],
            "ingress": [{"ports": [tcp(PORT)], "from": self.peers(policy)}],
            "egress": self.egress(policy),
        });
        Some(self.namesake(kinds::NETWORK_POLICY, spec))
    }

    fn peers(&self, policy: &NetworkPolicy) -> Value {
        let gateway = self.spec.gateway.as_ref();
        let gateway = gateway
            .map(|gateway| non_empty(&gateway.parent_ref.namespace).unwrap_or(self.namespace()));
        let namespaces = gateway
            .into_iter()
            .chain(non_empty(&self.options.operator_namespace));
        let by_name = namespaces
            .map(|name| json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}));
        policy
            .ingress
            .iter()
            .map(|source| json!(source))
            .chain(by_name)
            .collect()
    }

    fn egress(&self, policy: &NetworkPolicy) -> Vec<Value> {
        let cache_port = |server: &String| {
            let port = server
                .rsplit_once(':')
                .and_then(|(_, port)| port.parse().ok());
            port.filter(|port| *port != 0).unwrap_or(MEMCACHED_PORT)
        };
        let dns = json!({"ports": [{"protocol": "UDP", "port": 53}, tcp(53)]});
        let regions = self
            .spec
            .regions
            .iter()
            .map(|region| &region.keystone_endpoint);
        let keystone = tcp_rule(
            [&self.spec.keystone_endpoint]
                .into_iter()
                .chain(regions)
                .map(|url| url_port(url)),
        );
        let apis = tcp_rule(policy.openstack_apis.iter().map(|url| url_port(url)));
        let cache = tcp_rule(self.spec.cache.locations().iter().map(cache_port));
        let ours = [Some(dns), keystone, cache, apis].into_iter().flatten();
        ours.chain(policy.additional_egress.iter().map(|rule| json!(rule)))
            .collect()
    }
}

fn url_port(url: &str) -> u16 {
    Url::parse(url)
        .ok()
        .and_then(|url| url.port_or_known_default())
        .unwrap_or(443)
}

fn tcp(port: u16) -> Value {
    json!({"protocol": "TCP", "port": port})
}

/// None without ports, as such a rule would allow every port.
fn tcp_rule(ports: impl IntoIterator<Item = u16>) -> Option<Value> {
    let mut distinct = Vec::new();
    for port in ports.into_iter().map(tcp) {
        if !distinct.contains(&port) {
            distinct.push(port);
        }
    }
    (!distinct.is_empty()).then(|| json!({"ports": distinct}))
}
