# Teaches kustomize our kinds. Name this folder under `components`; see docs/gitops.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [configuration.yaml]
