# docs/monitoring.md has a runbook line for each alert.
groups:
  - name: horizon-operator
    rules:
      - alert: HorizonOperatorNoLeader
        expr: absent(horizon_operator_leader == 1) or max by (shard) (horizon_operator_leader) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the Horizon operator is reconciling.
      - alert: HorizonDown
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_down) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Horizon {{ $labels.namespace }}/{{ $labels.name }} has no ready pod.
      - alert: HorizonLoginFailing
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_login_success) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The login check of Horizon {{ $labels.namespace }}/{{ $labels.name }} fails.
      - alert: HorizonLoginUnchecked
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_login_unknown) == 1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The login check of Horizon {{ $labels.namespace }}/{{ $labels.name }} gives no result.
      - alert: HorizonEndpointFailing
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_endpoint_reachable) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The public address of Horizon {{ $labels.namespace }}/{{ $labels.name }} or its certificate is wrong.
      - alert: HorizonKeystoneUnreachable
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_keystone_reachable) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Horizon {{ $labels.namespace }}/{{ $labels.name }} can't reach Keystone.
      - alert: HorizonCertificateExpiring
        expr: min by (namespace, name, target_cluster) (horizon_operator_horizon_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of Horizon {{ $labels.namespace }}/{{ $labels.name }} has less than 14 days left.
      - alert: HorizonNotReady
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_ready) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Horizon {{ $labels.namespace }}/{{ $labels.name }} is not Ready.
      - alert: HorizonContested
        expr: max by (namespace, name, target_cluster) (horizon_operator_horizon_contested) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Another hub or writer wants the children of Horizon {{ $labels.namespace }}/{{ $labels.name }}.
      - alert: HorizonClusterDown
        expr: max by (target_cluster) (horizon_operator_cluster_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.target_cluster }} is unavailable.
      - alert: HorizonClusterSourceDown
        expr: min by (source) (horizon_operator_cluster_source_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The cluster source {{ $labels.source }} can't be listed.
      # A joined cluster's token is renewed with at least two thirds of its life left.
      - alert: HorizonClusterCredentialExpiring
        expr: |
          min by (target_cluster) (
            horizon_operator_cluster_credential_expiry_timestamp_seconds - time()
            < clamp_max((horizon_operator_cluster_credential_expiry_timestamp_seconds
              - horizon_operator_cluster_credential_issued_timestamp_seconds) / 2, 7 * 86400)
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The credential of cluster {{ $labels.target_cluster }} is running out.
      - alert: HorizonReconcileErrors
        expr: sum by (sub_reconciler) (rate(horizon_operator_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.sub_reconciler }} step keeps failing.
      - alert: HorizonFleetStalled
        expr: max by (namespace, name) (horizon_operator_fleet_stalled) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The rollout of fleet {{ $labels.namespace }}/{{ $labels.name }} has stopped.
      - alert: HorizonFleetWaitingTooLong
        expr: |
          max by (namespace, name, wave, reason) (
            time() - horizon_operator_fleet_waiting_since_timestamp_seconds{reason="AwaitingApproval"} > 86400
            or time() - horizon_operator_fleet_waiting_since_timestamp_seconds{reason="OutsideWindow"} > 8 * 86400
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Wave {{ $labels.wave }} of fleet {{ $labels.namespace }}/{{ $labels.name }} is still waiting.
  # These tell of a rollout as it happens. examples/alertmanager.yaml routes them by their topic.
  - name: horizon-operator-rollouts
    interval: 10s
    rules:
      - alert: HorizonRolloutAwaitsApproval
        expr: max by (namespace, name, revision, wave, command) (horizon_operator_fleet_awaiting_approval)
        labels: {severity: info, topic: horizon-rollout}
        annotations:
          summary: >-
            Fleet {{ $labels.namespace }}/{{ $labels.name }} awaits an approval
            {{ if $labels.wave }}of wave {{ $labels.wave }}{{ else }}to lift its members' protection{{ end }}.
          description: 'To approve, run: {{ $labels.command }}'
      - alert: HorizonRolloutFailed
        expr: max by (namespace, name, revision, outcome, cause) (horizon_operator_fleet_failure_info)
        labels: {severity: warning, topic: horizon-rollout}
        annotations:
          summary: >-
            Revision {{ $labels.revision }} of fleet {{ $labels.namespace }}/{{ $labels.name }}
            {{ if eq $labels.outcome "RolledBack" }}is rolled back{{ else }}has failed{{ end }}.
          description: '{{ $labels.cause }}. See: horizon-operator rollout status {{ $labels.name }} -n {{ $labels.namespace }}'
      - alert: HorizonRolloutFinished
        expr: time() - max by (namespace, name, revision) (horizon_operator_fleet_finished_timestamp_seconds) < 600
        labels: {severity: info, topic: horizon-rollout}
        annotations:
          summary: Revision {{ $labels.revision }} of fleet {{ $labels.namespace }}/{{ $labels.name }} has finished.
          description: 'See what it changed: horizon-operator rollout history {{ $labels.name }} -n {{ $labels.namespace }} --revision {{ $labels.revision }}'
