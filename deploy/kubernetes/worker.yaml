apiVersion: apps/v1
kind: Deployment
metadata:
  name: matinee-worker
spec:
  # One job runs at a time. A worker that is stopped hands its job back for the next.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/component: worker
    spec:
      containers:
        - name: matinee
          image: matinee-worker
          args: [worker]
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
            limits:
              cpu: "4"
              memory: 4Gi
