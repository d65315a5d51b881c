apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ordertally-aggregator
  labels: {app.kubernetes.io/component: aggregator}
spec:
  replicas: 3
  serviceName: ordertally-aggregator
  podManagementPolicy: Parallel
  minReadySeconds: 30 # time to take its shards back before the next one stops
  selector:
    matchLabels: {app.kubernetes.io/component: aggregator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: aggregator}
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
            matchLabels: {app.kubernetes.io/component: aggregator}
      containers:
        - name: aggregator
          image: ordertally
          command: [aggregator, --state=/state, "--http=0.0.0.0:8080"]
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
            - name: ORDERTALLY_SCHEMA_REGISTRY_PASSWORD
              valueFrom:
                secretKeyRef: {name: ordertally, key: schema-registry-password, optional: true}
            - name: ORDERTALLY_SCHEMA_REGISTRY_TOKEN
              valueFrom:
                secretKeyRef: {name: ordertally, key: schema-registry-token, optional: true}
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
          # Not /readyz, which fails while a shard is held up. A cause outside the pod, such as a producer's open
          # transaction, would then halt a rolling update, and take readable results out of the service.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: state, mountPath: /state}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ordertally-aggregator
  labels: {app.kubernetes.io/component: aggregator}
spec:
  selector: {app.kubernetes.io/component: aggregator}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ordertally-aggregator
  labels: {app.kubernetes.io/component: aggregator}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: aggregator}
