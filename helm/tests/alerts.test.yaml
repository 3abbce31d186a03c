# promtool test rules alerts.test.yaml
rule_files: [../horizon-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'horizon_operator_leader{pod="a"}', values: 1x10 0x20}
      - {series: 'horizon_operator_leader{pod="b"}', values: 0x30}
      - {series: 'horizon_operator_horizon_ready{namespace="os",name="down",target_cluster="a"}', values: 0x30}
      - {series: 'horizon_operator_horizon_ready{namespace="os",name="rolling",target_cluster="a"}', values: 1x10 0x5 1x15}
      - {series: 'horizon_operator_horizon_down{namespace="os",name="down",target_cluster="a"}', values: 0x5 1x25}
      - {series: 'horizon_operator_horizon_down{namespace="os",name="rolling",target_cluster="a"}', values: 0x30}
      - {series: 'horizon_operator_horizon_contested{namespace="os",name="down",target_cluster="a"}', values: 0x5 1x25}
      - {series: 'horizon_operator_horizon_login_success{namespace="os",name="locked",target_cluster="a"}', values: 1x5 0x25}
      - {series: 'horizon_operator_horizon_login_success{namespace="os",name="blip",target_cluster="a"}', values: 1x5 0 0 1x23}
      - {series: 'horizon_operator_horizon_login_unknown{namespace="os",name="down",target_cluster="a"}', values: 1x30}
      - {series: 'horizon_operator_horizon_login_unknown{namespace="os",name="rolling",target_cluster="a"}', values: 1x10 0x20}
      - {series: 'horizon_operator_cluster_up{target_cluster="a"}', values: 1x30}
      - {series: 'horizon_operator_cluster_up{target_cluster="b"}', values: 0x30}
      - {series: 'horizon_operator_cluster_source_up{source="argocd=argocd"}', values: 1x5 0x25}
      - {series: 'horizon_operator_cluster_credential_issued_timestamp_seconds{target_cluster="a"}', values: 0x30}
      - {series: 'horizon_operator_cluster_credential_expiry_timestamp_seconds{target_cluster="a"}', values: 86400x30}
      - {series: 'horizon_operator_cluster_credential_issued_timestamp_seconds{target_cluster="b"}', values: 0x30}
      - {series: 'horizon_operator_cluster_credential_expiry_timestamp_seconds{target_cluster="b"}', values: 1800x30}
      - {series: 'horizon_operator_reconcile_errors_total{sub_reconciler="HPA"}', values: 0+1x30}
      - {series: 'horizon_operator_reconcile_errors_total{sub_reconciler="VPA"}', values: 0 1x30}
      - {series: 'horizon_operator_fleet_stalled{namespace="os",name="stuck"}', values: 1x30}
      - {series: 'horizon_operator_fleet_stalled{namespace="os",name="fine"}', values: 0x30}
      - {series: 'horizon_operator_fleet_waiting_since_timestamp_seconds{namespace="os",name="forgotten",wave="eu",reason="AwaitingApproval"}', values: -90000+0x30}
      - {series: 'horizon_operator_fleet_waiting_since_timestamp_seconds{namespace="os",name="new",wave="eu",reason="AwaitingApproval"}', values: -3600+0x30}
      - {series: 'horizon_operator_fleet_waiting_since_timestamp_seconds{namespace="os",name="weekly",wave="eu",reason="OutsideWindow"}', values: -600000+0x30}
      - {series: 'horizon_operator_fleet_waiting_since_timestamp_seconds{namespace="os",name="rare",wave="eu",reason="OutsideWindow"}', values: -700000+0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: HorizonOperatorNoLeader}
      - eval_time: 20m
        alertname: HorizonOperatorNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica of the Horizon operator is reconciling.}
      - {eval_time: 7m, alertname: HorizonDown}
      - eval_time: 9m
        alertname: HorizonDown
        exp_alerts:
          - exp_labels: {severity: critical, namespace: os, name: down, target_cluster: a}
            exp_annotations: {summary: Horizon os/down has no ready pod.}
      - {eval_time: 9m, alertname: HorizonLoginFailing}
      - eval_time: 12m
        alertname: HorizonLoginFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: os, name: locked, target_cluster: a}
            exp_annotations: {summary: The login check of Horizon os/locked fails.}
      - {eval_time: 19m, alertname: HorizonLoginUnchecked}
      - eval_time: 21m
        alertname: HorizonLoginUnchecked
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: down, target_cluster: a}
            exp_annotations: {summary: The login check of Horizon os/down gives no result.}
      - {eval_time: 5m, alertname: HorizonContested}
      - eval_time: 8m
        alertname: HorizonContested
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: down, target_cluster: a}
            exp_annotations: {summary: Another hub or writer wants the children of Horizon os/down.}
      - {eval_time: 14m, alertname: HorizonNotReady}
      - eval_time: 16m
        alertname: HorizonNotReady
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: down, target_cluster: a}
            exp_annotations: {summary: Horizon os/down is not Ready.}
      - eval_time: 6m
        alertname: HorizonClusterDown
        exp_alerts:
          - exp_labels: {severity: warning, target_cluster: b}
            exp_annotations: {summary: Cluster b is unavailable.}
      - {eval_time: 14m, alertname: HorizonClusterSourceDown}
      - eval_time: 20m
        alertname: HorizonClusterSourceDown
        exp_alerts:
          - exp_labels: {severity: warning, source: argocd=argocd}
            exp_annotations: {summary: The cluster source argocd=argocd can't be listed.}
      - {eval_time: 14m, alertname: HorizonClusterCredentialExpiring}
      - eval_time: 25m
        alertname: HorizonClusterCredentialExpiring
        exp_alerts:
          - exp_labels: {severity: warning, target_cluster: b}
            exp_annotations: {summary: The credential of cluster b is running out.}
      - eval_time: 20m
        alertname: HorizonReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, sub_reconciler: HPA}
            exp_annotations: {summary: The HPA step keeps failing.}
      - eval_time: 6m
        alertname: HorizonFleetStalled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: stuck}
            exp_annotations: {summary: The rollout of fleet os/stuck has stopped.}
      - eval_time: 6m
        alertname: HorizonFleetWaitingTooLong
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: forgotten, wave: eu, reason: AwaitingApproval}
            exp_annotations: {summary: Wave eu of fleet os/forgotten is still waiting.}
          - exp_labels: {severity: warning, namespace: os, name: rare, wave: eu, reason: OutsideWindow}
            exp_annotations: {summary: Wave eu of fleet os/rare is still waiting.}
  - interval: 1m
    input_series:
      - {series: 'horizon_operator_horizon_endpoint_reachable{namespace="os",name="wrong",target_cluster="a"}', values: 1 0x30}
      - {series: 'horizon_operator_horizon_endpoint_reachable{namespace="os",name="well",target_cluster="a"}', values: 1 0 0 1x30}
      - {series: 'horizon_operator_horizon_keystone_reachable{namespace="os",name="wrong",target_cluster="a"}', values: 1 0x30}
      # In 13 days, and in 15.
      - {series: 'horizon_operator_horizon_certificate_expiry_timestamp_seconds{namespace="os",name="wrong",target_cluster="a"}', values: 1123200x30}
      - {series: 'horizon_operator_horizon_certificate_expiry_timestamp_seconds{namespace="os",name="well",target_cluster="a"}', values: 1296000x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: HorizonEndpointFailing}
      - eval_time: 8m
        alertname: HorizonEndpointFailing
        exp_alerts:
          - exp_labels: {severity: critical, namespace: os, name: wrong, target_cluster: a}
            exp_annotations: {summary: The public address of Horizon os/wrong or its certificate is wrong.}
      - eval_time: 8m
        alertname: HorizonKeystoneUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: wrong, target_cluster: a}
            exp_annotations: {summary: Horizon os/wrong can't reach Keystone.}
      - eval_time: 20m
        alertname: HorizonCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, namespace: os, name: wrong, target_cluster: a}
            exp_annotations: {summary: The certificate of Horizon os/wrong has less than 14 days left.}
  - interval: 1m
    input_series:
      - {series: 'horizon_operator_fleet_awaiting_approval{namespace="os",name="a",revision="2",wave="eu",command="approve it"}', values: 1 1 stale}
      - {series: 'horizon_operator_fleet_awaiting_approval{namespace="os",name="b",revision="2",command="lift it"}', values: 1 1 stale}
      - {series: 'horizon_operator_fleet_failure_info{namespace="os",name="a",revision="3",outcome="Failed",cause="it crashes"}', values: _ _ 1x20}
      - {series: 'horizon_operator_fleet_finished_timestamp_seconds{namespace="os",name="b",revision="2"}', values: _ _ 120x20}
    alert_rule_test:
      - eval_time: 1m
        alertname: HorizonRolloutAwaitsApproval
        exp_alerts:
          - exp_labels: {severity: info, topic: horizon-rollout, namespace: os, name: a, revision: "2", wave: eu, command: approve it}
            exp_annotations: {summary: Fleet os/a awaits an approval of wave eu., description: 'To approve, run: approve it'}
          - exp_labels: {severity: info, topic: horizon-rollout, namespace: os, name: b, revision: "2", command: lift it}
            exp_annotations: {summary: Fleet os/b awaits an approval to lift its members' protection., description: 'To approve, run: lift it'}
      - {eval_time: 3m, alertname: HorizonRolloutAwaitsApproval}
      - eval_time: 2m
        alertname: HorizonRolloutFailed
        exp_alerts:
          - exp_labels: {severity: warning, topic: horizon-rollout, namespace: os, name: a, revision: "3", outcome: Failed, cause: it crashes}
            exp_annotations: {summary: Revision 3 of fleet os/a has failed., description: 'it crashes. See: horizon-operator rollout status a -n os'}
      - eval_time: 2m
        alertname: HorizonRolloutFinished
        exp_alerts:
          - exp_labels: {severity: info, topic: horizon-rollout, namespace: os, name: b, revision: "2"}
            exp_annotations: {summary: Revision 2 of fleet os/b has finished., description: 'See what it changed: horizon-operator rollout history b -n os --revision 2'}
      - {eval_time: 13m, alertname: HorizonRolloutFinished}
