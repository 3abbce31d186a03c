# Sends what happens to a rollout to a chat, within a minute. Merge it into your Alertmanager's configuration.
route:
  receiver: default
  routes:
    - matchers: [topic="horizon-rollout"]
      receiver: horizon-rollouts
      group_by: [alertname, namespace, name, revision]
      # Alertmanager's defaults are 30 seconds and 5 minutes.
      group_wait: 5s
      group_interval: 10s
      repeat_interval: 12h

inhibit_rules:
  # The failure has been told already.
  - source_matchers: [alertname="HorizonRolloutFailed"]
    target_matchers: [alertname="HorizonFleetStalled"]
    equal: [namespace, name]

receivers:
  - name: default
  - name: horizon-rollouts
    slack_configs:
      - api_url: https://hooks.slack.com/services/CHANGE/ME
        send_resolved: false
        color: '{{ if eq .CommonLabels.alertname "HorizonRolloutFinished" }}good{{ else if eq .CommonLabels.severity "info" }}warning{{ else }}danger{{ end }}'
        title: '{{ .CommonAnnotations.summary }}'
        # A cause may quote a dashboard's error, which must not become a link or a mention.
        text: '{{ range .Alerts.Firing }}{{ .Annotations.description | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}{{ end }}'
