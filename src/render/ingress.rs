//! The Ingress.

use serde_json::{Value, json};

use super::{Child, Dashboard, Inputs, PORT};
use crate::{api::non_empty, meta::kinds};

impl Dashboard<'_> {
    pub fn ingress(&self, inputs: &Inputs) -> Option<Child> {
        let ingress = self.spec.ingress.as_ref()?;
        let hostnames = self.with_hostnames([&ingress.hostname]);
        let path = json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": self.name(), "port": {"number": PORT}}}});
        let spec = json!({
            "ingressClassName": non_empty(&ingress.class_name),
            "rules": hostnames.iter().map(|host| json!({"host": host, "http": {"paths": [path]}})).collect::<Value>(),
            "tls": ingress.tls.as_ref().map(|tls| json!([{"hosts": hostnames, "secretName": inputs.name_of(kinds::SECRET, &tls.secret_name)}])),
        });
        Some(
            self.namesake(kinds::INGRESS, spec)
                .annotated(&ingress.annotations),
        )
    }
}
