//! What to do about a reason, in a sentence. `docs/conditions.md` says more.

use crate::{api::Reason, registry::registration::access};

/// Fills in the commands of a remedy.
pub struct Subject<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub cluster: &'a str,
}

pub fn of(reason: &str, subject: &Subject) -> String {
    let known = reason.parse().ok().and_then(|it| of_known(it, subject));
    known.unwrap_or_else(|| {
        format!("This command doesn't know {reason}; use one of the same release as the operator.")
    })
}

fn of_known(reason: Reason, subject: &Subject) -> Option<String> {
    of_dashboard(reason, subject)
        .or_else(|| of_child(reason))
        .or_else(|| of_hub(reason))
        .or_else(|| of_endpoint(reason))
        .or_else(|| of_login(reason, subject))
        .or_else(|| of_cluster(reason, subject))
        .or_else(|| of_source(reason))
        .or_else(|| of_fleet(reason, subject))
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
        Reason::NotAllReady | Reason::NotStartedYet | Reason::PodsUnknown => {
            "Mend the first condition below that is not True. If none says why, check that the operator may list and watch Deployments there."
        }
        Reason::ScaledToZero => {
            "Raise spec.deployment.replicas, if the dashboard is meant to serve."
        }
        Reason::Deleting => {
            "Wait; `horizon-operator status` shows what each Horizon's deletion waits for."
        }
        _ => return None,
    };
    Some(remedy.into())
}

fn of_child(reason: Reason) -> Option<String> {
    let remedy = match reason {
        Reason::TargetNamespaceMissing => "Create the Horizon's namespace on its cluster.",
        Reason::SecretStoreNotReady => {
            "Create or repair that store, or name another in spec.secretStoreRef."
        }
        Reason::ClusterSecretStoreUnsupported => {
            "Name a SecretStore of the namespace in spec.secretStoreRef."
        }
        Reason::TeardownRefused => {
            "Let the registration delete those objects, or set spec.deletionPolicy to Keep."
        }
        Reason::ObjectNotOwned => {
            "Delete the object that has the name, or give the Horizon another name."
        }
        Reason::HTTPRouteNotAccepted => {
            "Check spec.gateway.parentRef, and that a listener allows the hostname and the namespace."
        }
        Reason::GatewayAPINotInstalled => {
            "Install the Gateway API's CRDs on that cluster, or remove spec.gateway."
        }
        Reason::VPANotInstalled => {
            "Install the VPA's CRDs on that cluster, or remove spec.deployment.verticalAutoscaling."
        }
        Reason::CapabilityProbeFailed => {
            "Let the registration list that kind, or repair that cluster's API server."
        }
        Reason::HealthCheckFailed | Reason::KeystoneCheckFailed => {
            "Let the registration get services/proxy; `horizon-operator cluster join` grants that."
        }
        Reason::SecretsError
        | Reason::DeploymentError
        | Reason::HTTPRouteError
        | Reason::IngressError
        | Reason::HPAError
        | Reason::VPAError
        | Reason::NetworkPolicyError => {
            "The cluster refused a request. Grant the permission, or satisfy the policy or the quota, that its words name; the operator then tries again."
        }
        _ => return None,
    };
    Some(remedy.into())
}

fn of_hub(reason: Reason) -> Option<String> {
    let remedy = match reason {
        Reason::WaitingForOlderHub => {
            "Wait a minute. If it lasts, make one of the clusters reachable."
        }
        Reason::OlderHubRunning => {
            "Nothing, if this is a rehearsal. A takeover gives the dashboards the specs of the backup."
        }
        Reason::OwnedByAnotherHub => {
            "Delete one of the two Horizons or, if this hub replaces the other, run `horizon-operator hub takeover` with its --id."
        }
        Reason::SupersededByNewerHub => {
            "Uninstall this hub, or take over again with `horizon-operator hub takeover`."
        }
        Reason::WritersConflict => {
            "Stop the other writer; `kubectl get --show-managed-fields` on that object names it."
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
        Reason::NotReachableFromCluster => {
            "Check the hostname's DNS record, unless only users can reach that address."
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
        Reason::InvalidRegistration | Reason::CertificateUntrusted | Reason::PluginFailed => Some(format!(
            "Correct the registration's server, CA or plugin. `horizon-operator cluster check {}` shows the step that fails.",
            subject.cluster
        )),
        Reason::LimitExceeded => Some(
            "Remove objects from that cluster, or join it for fewer namespaces. It is tried again every 20 s.".into(),
        ),
        Reason::TooManyOpenFiles => Some("Raise the operator's hard limit on open files, or add shards.".into()),
        Reason::ReviewFailed => Some("Allow SelfSubjectRulesReviews on that cluster, as Kubernetes does by default.".into()),
        Reason::NotRegistered => Some(format!(
            "Bring back what registered it, or run `{}`.",
            access::mending_command(subject.cluster)
        )),
        Reason::RenewalFailed
        | Reason::CredentialExpired
        | Reason::CredentialRejected
        | Reason::Forbidden
        | Reason::MissingPermissions
        | Reason::Partial
        | Reason::Insufficient => Some(format!(
            "Run `{}`, where FILE is an administrator's kubeconfig for that cluster. For an inventory's cluster, replace its credential there. `horizon-operator cluster check {}` tries each step anew.",
            access::mending_command(subject.cluster), subject.cluster
        )),
        _ => None,
    }
}

fn of_source(reason: Reason) -> Option<String> {
    let remedy = match reason {
        Reason::SourcePaused | Reason::SourceNotReady => {
            "Ask the inventory's owner. Dashboards are managed for as long as the cluster answers."
        }
        Reason::SourceDeleting => "Delete the cluster's Horizons before it goes.",
        Reason::SourceUnavailable => {
            "Install the inventory's CRD, or let the operator list its objects."
        }
        Reason::NameConflict => {
            "Rename or remove one of the two sources, or choose one with the command in the cause."
        }
        _ => return None,
    };
    Some(remedy.into())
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
        Reason::AwaitingApproval | Reason::AwaitingLift => format!(
            "Read what changes with {}, and then run the command in the cause.",
            subject.command("rollout history")
        ),
        Reason::MembersUnknown | Reason::WaveUnavailable => format!(
            "Bring the wave's members back, or pass over them; {} names them, and gives the command.",
            subject.command("rollout status")
        ),
        Reason::MembersHeld => format!(
            "Run {} for each cluster that is to follow.",
            subject.command("rollout release --cluster NAME")
        ),
        Reason::RemovalNeedsConfirmation => format!(
            "Take the change of the selector or the labels back, or confirm it with the command that {} gives.",
            subject.command("rollout status")
        ),
        Reason::WaitingForLabels => {
            "If a label or a selector has slipped, mend it within a minute. If labels are unknown, let the operator list TargetClusters.".into()
        }
        Reason::NoClusters => {
            "Give a cluster the labels of spec.clusterSelector with `horizon-operator cluster label`, and let it allow this namespace.".into()
        }
        Reason::MemberInvalid => "Give the first member below what it lacks, or correct the template for its cluster.".into(),
        Reason::MemberRefused => "Correct the template, or the admission policy or the quota that refuses the member.".into(),
        Reason::RevisionError | Reason::FinalizerRefused => {
            "Give the operator the chart's role in this namespace, and check the namespace's quota.".into()
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    /// `describe` never gives these as a cause: all is well, a member's cause stands within its
    /// fleet's, or they are Events.
    const NO_CAUSES: &str = "AllReady TookOver SecretsAvailable ConfigRendered PruningFailed NoOwnedKeysOverridden \
        OwnedKeysOverridden DeploymentReady PodsServing HTTPRouteAccepted RouteTimeoutDropped HTTPRouteNotRequired \
        IngressReady IngressNotRequired HPAReady HPANotRequired VPAReady VPANotRequired NetworkPolicyReady \
        NetworkPolicyNotRequired APIHealthy KeystoneAnswers Unchecked EndpointAnswers FewErrors TooLittleTraffic \
        WaitingForTraffic LoggedIn NewerTemplateWaiting Connected Complete RenewedOnSchedule UnclaimedChildren Listed \
        AllMembersReady MissingLabel MissingValue NameTaken Duplicate NamespaceNotAllowed LabelsMissing LabelsUnknown \
        Held NotReconciled EditedByHand Refused Unstable ChildrenChanged ExtraConfigOwnedKeyOverride \
        TargetClusterChanged RemoteChildrenKept RemoteChildrenAbandoned MemberRescued MemberCreated MemberUpdated \
        MemberRemoved MemberReleased EmptyWave WaveApproved WaveSkipped RolloutAborted WindowsIgnored \
        ProtectionLifted WaitingTooLong";

    #[test]
    fn every_cause_has_a_remedy_of_its_own() {
        let subject = Subject {
            namespace: "ns",
            name: "dash",
            cluster: "a",
        };
        let mut without = Reason::VARIANTS.to_vec();
        without.retain(|reason| of_known(reason.parse().unwrap(), &subject).is_none());
        assert_eq!(without.join(" "), NO_CAUSES);
    }
}
