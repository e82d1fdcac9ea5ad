# What the API and the worker have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: matinee
          envFrom:
            - configMapRef:
                name: matinee
            - secretRef:
                name: matinee
          env:
            # Named so that a pod cannot start without it, and quietly use a SQLite file of its own.
            - name: MATINEE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: matinee
                  key: MATINEE_DATABASE_URL
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: compiled
              mountPath: /data
            - name: temporary
              mountPath: /tmp
      volumes:
        - name: compiled
          emptyDir:
            sizeLimit: 1Gi
        # For uploads while they are checked, and for a model on its way from S3.
        - name: temporary
          emptyDir:
            sizeLimit: 16Gi
