apiVersion: apps/v1
kind: Deployment
metadata:
  name: ordertally-sink
  labels: {app.kubernetes.io/component: sink}
spec:
  replicas: 2 # one writes, and one stands by
  selector:
    matchLabels: {app.kubernetes.io/component: sink}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sink}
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
            matchLabels: {app.kubernetes.io/component: sink}
      containers:
        - name: sink
          image: ordertally
          command: [aggregator, sink, "--http=0.0.0.0:8080"]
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
            - name: ORDERTALLY_POSTGRES
              valueFrom:
                secretKeyRef: {name: ordertally, key: postgres-url}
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
          # A standby is ready, so a new pod does not wait for the lock of the one that it replaces.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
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
  name: ordertally-sink
  labels: {app.kubernetes.io/component: sink}
spec:
  selector: {app.kubernetes.io/component: sink}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ordertally-sink
  labels: {app.kubernetes.io/component: sink}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: sink}
