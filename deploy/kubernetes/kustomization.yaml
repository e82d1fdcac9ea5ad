# docs/kubernetes.md says how to make the secret, and how to name your images and your bucket.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - api.yaml
  - api-scaling.yaml
  - worker.yaml

labels:
  - pairs:
      app.kubernetes.io/name: matinee
    includeSelectors: true

configMapGenerator:
  - name: matinee
    literals:
      - MATINEE_MODEL_STORE=s3://matinee/models

patches:
  - path: every-pod.yaml
    target:
      kind: Deployment
