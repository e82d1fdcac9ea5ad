apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: matinee-api
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: matinee-api
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60
  behavior:
    # Loading a new model keeps every pod busy for a moment, which is no reason to add more.
    scaleUp:
      stabilizationWindowSeconds: 60
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matinee-api
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: api
