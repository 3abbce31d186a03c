# Tells Argo CD when a fleet or a Horizon is healthy. Merge it into Argo CD's settings:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-health.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.horizon.openstack.c5c3.io_HorizonFleet: |
    local by_reason = {
      AwaitingApproval = "Suspended",
      OutsideWindow = "Suspended",
      Paused = "Suspended",
      MembersHeld = "Suspended",
      MembersNotReady = "Degraded",
    }
    local by_type = {Ready = "Healthy", Stalled = "Degraded"}
    local health = {status = "Progressing", message = "waiting for the operator"}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return health
    end
    for _, condition in ipairs(obj.status.conditions or {}) do
      local by_truth = condition.status == "True" and by_type[condition.type]
      health.status = by_truth or by_reason[condition.reason] or health.status
      health.message = condition.message
    end
    return health
  resource.customizations.health.horizon.openstack.c5c3.io_Horizon: |
    -- Any other reason for which a step is not ready needs a person.
    local passing = {
      WaitingForDeployment = true,
      WaitingForSecretKey = true,
      WaitingForReference = true,
      EndpointNotReady = true,
      HTTPRouteNotAccepted = true,
    }
    local steps = {
      "SecretsReady", "ConfigReady", "DeploymentReady", "HTTPRouteReady", "HorizonAPIReady",
      "HPAReady", "VPAReady", "NetworkPolicyReady", "IngressReady",
    }
    local waiting = {status = "Progressing", message = "waiting for the operator"}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return waiting
    end
    local has = {}
    for _, condition in ipairs(obj.status.conditions or {}) do
      has[condition.type] = condition
    end
    if has.Available and has.Available.reason == "NoReadyPod" then
      return {status = "Degraded", message = has.Available.message}
    elseif has.Suspended then
      return {status = "Suspended", message = has.Suspended.message}
    elseif has.LoginWorks and has.LoginWorks.status == "False" then
      return {status = "Degraded", message = has.LoginWorks.message}
    elseif has.Ready and has.Ready.status == "True" then
      return {status = "Healthy", message = has.Ready.message}
    end
    for _, name in ipairs(steps) do
      local step = has[name]
      if step and step.status == "False" then
        return {status = passing[step.reason] and "Progressing" or "Degraded", message = step.message}
      end
    end
    return waiting
