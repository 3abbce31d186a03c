//! Every reason that a condition or an Event can give. `docs/conditions.md` has their remedies.

/// Users' scripts match on these names, so a variant is never renamed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[cfg_attr(test, derive(strum::VariantNames))]
pub enum Reason {
    // A Horizon as a whole.
    AllReady,
    NotAllReady,
    Suspended,
    ObjectNotOwned,
    OwnedByAnotherHub,
    WaitingForOlderHub,
    OlderHubRunning,
    SupersededByNewerHub,
    TookOver,
    WritersConflict,

    // The Horizon's cluster, and the objects that it names.
    SecretsAvailable,
    SecretsError,
    TargetClusterUnavailable,
    TargetNamespaceMissing,
    SecretStoreNotReady,
    ClusterSecretStoreUnsupported,
    WaitingForSecretKey,
    WaitingForReference,
    TeardownRefused,

    // The Horizon's settings.
    ConfigRendered,
    ConfigError,
    PruningFailed,
    NoOwnedKeysOverridden,
    OwnedKeysOverridden,

    // The Horizon's pods.
    DeploymentReady,
    DeploymentError,
    WaitingForDeployment,
    ImagePullFailed,
    ImageUnfit,
    PluginNotLoaded,
    ThemeInvalid,
    SnippetFailed,
    PodCrashing,
    PodNotStarting,
    OutOfMemory,
    PodUnschedulable,
    QuotaExceeded,
    PodsServing,
    NoReadyPod,
    NotStartedYet,
    ScaledToZero,
    PodsUnknown,

    // The Horizon's optional children.
    HTTPRouteAccepted,
    HTTPRouteNotAccepted,
    RouteTimeoutDropped,
    HTTPRouteNotRequired,
    HTTPRouteError,
    GatewayAPINotInstalled,
    IngressReady,
    IngressNotRequired,
    IngressError,
    HPAReady,
    HPANotRequired,
    HPAError,
    VPAReady,
    VPANotRequired,
    VPAError,
    VPANotInstalled,
    NetworkPolicyReady,
    NetworkPolicyNotRequired,
    NetworkPolicyError,
    CapabilityProbeFailed,

    // The Horizon's probes.
    APIHealthy,
    APIUnhealthy,
    EndpointNotReady,
    HealthCheckTimeout,
    HealthCheckFailed,
    ConnectionFailed,
    KeystoneAnswers,
    KeystoneUnreachable,
    KeystoneUntrusted,
    KeystoneCheckFailed,
    NotKeystone,
    WaitingForPods,
    Unchecked,

    // The Horizon's public address.
    EndpointAnswers,
    WrongBackend,
    NotReachableFromCluster,
    IngressClassMissing,
    CertificateExpired,
    CertificateInvalid,

    // The errors of the Horizon's users, while it proves a change.
    FewErrors,
    TooManyErrors,
    TooLittleTraffic,
    WaitingForTraffic,

    // The Horizon's login check, which gives some of the probes' reasons too.
    LoggedIn,
    NoLoginForm,
    WrongDomain,
    UnknownRegion,
    CredentialsRefused,
    KeystoneFailing,
    NoProject,
    LoginFailed,
    SessionNotKept,
    PageFailed,
    LogoutFailed,
    WaitingForCheck,
    LoginCheckFailed,
    ResultLost,
    NewerTemplateWaiting,

    // A TargetCluster.
    Connected,
    InvalidRegistration,
    Unreachable,
    LimitExceeded,
    TooManyOpenFiles,
    CertificateUntrusted,
    CredentialExpired,
    CredentialRejected,
    PluginFailed,
    Forbidden,
    MissingPermissions,
    Complete,
    Partial,
    Insufficient,
    ReviewFailed,
    RenewedOnSchedule,
    RenewalFailed,
    UnclaimedChildren,
    NotReportedYet,
    Listed,
    SourcePaused,
    SourceNotReady,
    SourceDeleting,
    SourceUnavailable,
    NameConflict,

    // A fleet as a whole.
    AllMembersReady,
    RollingOut,
    Soaking,
    RollingBack,
    AwaitingApproval,
    OutsideWindow,
    Paused,
    MembersNotReady,
    MembersUnknown,
    WaitingForLabels,
    MembersHeld,
    NoClusters,
    ProgressDeadlineExceeded,
    RolledBack,
    WaveUnavailable,
    RemovalNeedsConfirmation,
    AwaitingLift,
    MemberInvalid,
    MemberRefused,
    InvalidSpec,
    RevisionError,
    FinalizerRefused,

    // One member of a fleet.
    MissingLabel,
    MissingValue,
    NameTaken,
    Duplicate,
    NamespaceNotAllowed,
    NotRegistered,
    LabelsMissing,
    LabelsUnknown,
    Held,
    NotObservedYet,
    NotReconciled,
    EditedByHand,
    Deleting,
    Refused,
    Unstable,

    // Events only.
    ChildrenChanged,
    ExtraConfigOwnedKeyOverride,
    TargetClusterChanged,
    RemoteChildrenKept,
    RemoteChildrenAbandoned,
    MemberRescued,
    MemberCreated,
    MemberUpdated,
    MemberRemoved,
    MemberReleased,
    EmptyWave,
    WaveApproved,
    WaveSkipped,
    RolloutAborted,
    WindowsIgnored,
    ProtectionLifted,
    WaitingTooLong,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// So that a stored condition's reason can be compared with a variant.
impl PartialEq<Reason> for String {
    fn eq(&self, reason: &Reason) -> bool {
        self == reason.as_str()
    }
}
