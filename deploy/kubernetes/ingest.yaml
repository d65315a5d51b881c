apiVersion: apps/v1
kind: Deployment
metadata:
  name: ordertally-ingest
  labels: {app.kubernetes.io/component: ingest}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/component: ingest}
    spec:
      enableServiceLinks: false # or services would add ORDERTALLY_* variables, which is how flags are set
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: ingest}
      containers:
        - name: ingest
          image: ordertally
          command: [ingest, serve, "--http=0.0.0.0:8080"]
          envFrom:
            - configMapRef: {name: ordertally}
          env:
            - name: ORDERTALLY_HTTP_TOKEN
              valueFrom:
                secretKeyRef: {name: ordertally, key: http-token}
            - name: ORDERTALLY_SASL_PASSWORD
              valueFrom:
                secretKeyRef: {name: ordertally, key: sasl-password, optional: true}
            - name: ORDERTALLY_SASL_CLIENT_SECRET
              valueFrom:
                secretKeyRef: {name: ordertally, key: sasl-client-secret, optional: true}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: ordertally-ingest
  labels: {app.kubernetes.io/component: ingest}
spec:
  selector: {app.kubernetes.io/component: ingest}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ordertally-ingest
  labels: {app.kubernetes.io/component: ingest}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: ingest}
