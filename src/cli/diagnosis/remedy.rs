//! What to do about a reason, in a sentence. `docs/conditions.md` says more.

use crate::{api::Reason, registry::registration::access};

/// Fills in the commands of a remedy.
pub struct Subject<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub cluster: &'a str,
}

pub fn of(reason: &str, subject: &Subject) -> String {
    let known = reason.parse().ok();
    let remedy = known.and_then(|reason| {
        of_dashboard(reason, subject)
            .or_else(|| of_endpoint(reason))
            .or_else(|| of_login(reason, subject))
            .or_else(|| of_cluster(reason, subject))
            .or_else(|| of_fleet(reason, subject))
    });
    remedy.unwrap_or_else(|| "Do what the cause says; the operator goes on by itself.".into())
}

impl Subject<'_> {
    fn command(&self, words: &str) -> String {
        format!(
            "`horizon-operator {words} {} -n {}`",
            self.name, self.namespace
        )
    }
}

fn of_dashboard(reason: Reason, subject: &Subject) -> Option<String> {
    let remedy = match reason {
        Reason::NotObservedYet | Reason::NotReportedYet => {
            "Wait a moment. If it lasts, check that the operator runs."
        }
        Reason::TargetClusterUnavailable => {
            let cluster = subject.cluster;
            return Some(format!(
                "Run `horizon-operator describe cluster {cluster}`. The dashboard may well be serving."
            ));
        }
        Reason::PodCrashing => {
            return Some(format!(
                "Read {}, and undo the last change to the spec.",
                subject.command("logs --previous")
            ));
        }
        Reason::APIUnhealthy
        | Reason::NoLoginForm
        | Reason::LoginFailed
        | Reason::PageFailed
        | Reason::TooManyErrors
        | Reason::LogoutFailed => {
            return Some(format!(
                "Look for a traceback in {}, and undo the last change to the spec.",
                subject.command("logs")
            ));
        }
        Reason::NoReadyPod | Reason::PodNotStarting => {
            "Look at the pods and the Events below, and at the pods' nodes."
        }
        Reason::WaitingForDeployment | Reason::EndpointNotReady | Reason::WaitingForPods => {
            "Wait for the rollout. The pods and the Events below show how far it is."
        }
        Reason::WaitingForSecretKey | Reason::WaitingForReference => {
            "Create the object or the key that is missing."
        }
        Reason::ConfigError | Reason::InvalidSpec => {
            "Correct the field; `horizon-operator validate` checks the manifest."
        }
        Reason::ImagePullFailed => {
            "Correct spec.image, or give spec.imagePullSecrets. The Events below have the registry's words."
        }
        Reason::ImageUnfit => {
            "Use an image that has Horizon and uWSGI, and leaves our settings alone."
        }
        Reason::PluginNotLoaded => {
            "Correct spec.plugins, or use an image that has the plugin installed."
        }
        Reason::ThemeInvalid => "Correct the theme's archive, or its name in spec.branding.theme.",
        Reason::SnippetFailed => "Correct that line of the snippet, in its ConfigMap or Secret.",
        Reason::OutOfMemory => "Raise the memory limit, or lower spec.uwsgi.processes.",
        Reason::PodUnschedulable => "Loosen the placement or the requests, or add nodes.",
        Reason::QuotaExceeded => {
            "Raise the namespace's quota; a rollout needs room for one more pod."
        }
        Reason::HealthCheckTimeout | Reason::ConnectionFailed => {
            "Open the way to the pods' port 8080."
        }
        Reason::Suspended => "Unset spec.suspend.",
        Reason::WaitingForOlderHub => {
            "Wait a minute. If it lasts, make one of the clusters reachable."
        }
        Reason::OlderHubRunning => {
            "Nothing, if this is a rehearsal. A takeover gives the dashboards the specs of the backup."
        }
        _ => return None,
    };
    Some(remedy.into())
}

fn of_endpoint(reason: Reason) -> Option<String> {
    let remedy = match reason {
        Reason::IngressClassMissing => {
            "Name a class that `kubectl get ingressclass` lists on that cluster."
        }
        Reason::WrongBackend => {
            "Check that the name's DNS record leads to this cluster's proxy, and that the proxy has taken the Ingress or the route."
        }
        Reason::CertificateExpired | Reason::CertificateInvalid => {
            "Put a certificate that is valid for each hostname into the Secret, or on the Gateway."
        }
        _ => return None,
    };
    Some(remedy.into())
}

fn of_login(reason: Reason, subject: &Subject) -> Option<String> {
    let remedy = match reason {
        Reason::CredentialsRefused => {
            "Correct the check's Secret or spec.loginDomain, or unlock the user in Keystone. Other users may be unaffected."
        }
        Reason::WrongDomain | Reason::UnknownRegion => {
            "Make the spec offer the domain and the region that the check's Secret names."
        }
        Reason::NoProject => "Give the check's user a role in a project.",
        Reason::KeystoneUnreachable | Reason::NotKeystone => {
            "Check spec.keystoneEndpoint, that Keystone runs, and that the pods may reach it."
        }
        Reason::KeystoneUntrusted => "Name Keystone's CA in spec.caBundleRef.",
        Reason::KeystoneFailing => {
            return Some(format!(
                "Read Keystone's log, and {}.",
                subject.command("logs")
            ));
        }
        Reason::SessionNotKept => "Repair Memcached, or change spec.session.storage.",
        Reason::WaitingForCheck | Reason::LoginCheckFailed | Reason::ResultLost => {
            "Wait for the next check. If none ends, the Events below say why its Job doesn't run."
        }
        _ => return None,
    };
    Some(remedy.into())
}

fn of_cluster(reason: Reason, subject: &Subject) -> Option<String> {
    match reason {
        Reason::Unreachable => Some(
            "Check the cluster's API server, and the way to it from the hub. Its dashboards may \
             well be serving."
                .into(),
        ),
        Reason::InvalidRegistration
        | Reason::CertificateUntrusted
        | Reason::CredentialExpired
        | Reason::CredentialRejected
        | Reason::PluginFailed
        | Reason::Forbidden
        | Reason::MissingPermissions
        | Reason::Partial
        | Reason::Insufficient => Some(format!(
            "Do as the message says. `horizon-operator cluster check {}` tries each step anew.",
            subject.cluster
        )),
        Reason::NotRegistered => Some(format!(
            "Bring back what registered it, or run `{}`.",
            access::mending_command(subject.cluster)
        )),
        Reason::RenewalFailed => Some(format!(
            "Run `{}`, where FILE is an administrator's kubeconfig for that cluster.",
            access::mending_command(subject.cluster)
        )),
        _ => None,
    }
}

fn of_fleet(reason: Reason, subject: &Subject) -> Option<String> {
    Some(match reason {
        Reason::RollingOut | Reason::Soaking | Reason::RollingBack | Reason::OutsideWindow => {
            format!("Wait; {} follows it.", subject.command("rollout status"))
        }
        Reason::ProgressDeadlineExceeded => format!(
            "Correct the template, or go back with {}.",
            subject.command("rollout undo")
        ),
        Reason::RolledBack => format!(
            "Correct the template or, if the fault lay elsewhere, run {}.",
            subject.command("rollout retry")
        ),
        Reason::Paused => format!("Run {}.", subject.command("rollout resume")),
        Reason::MembersNotReady => "Mend the members below; the rollout is not the cause.".into(),
        _ => return None,
    })
}
