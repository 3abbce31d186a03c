---
apiVersion: v1
kind: Namespace
metadata:
  name: horizon-operator-access
---
apiVersion: v1
automountServiceAccountToken: false
kind: ServiceAccount
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator
  namespace: horizon-operator-access
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:token
  namespace: horizon-operator-access
rules:
- apiGroups:
  - ""
  resourceNames:
  - horizon-operator
  resources:
  - serviceaccounts/token
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:token
  namespace: horizon-operator-access
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: horizon-operator:token
subjects:
- kind: ServiceAccount
  name: horizon-operator
  namespace: horizon-operator-access
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:cluster
rules:
- apiGroups:
  - external-secrets.io
  resources:
  - clustersecretstores
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - get
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:cluster
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: horizon-operator:cluster
subjects:
- kind: ServiceAccount
  name: horizon-operator
  namespace: horizon-operator-access
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:dashboards
  namespace: openstack
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - autoscaling.k8s.io
  resources:
  - verticalpodautoscalers
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - external-secrets.io
  resources:
  - secretstores
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services/proxy
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    horizon.c5c3.io/grant: horizon-operator
  name: horizon-operator:dashboards
  namespace: openstack
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: horizon-operator:dashboards
subjects:
- kind: ServiceAccount
  name: horizon-operator
  namespace: horizon-operator-access
