apiVersion: batch/v1
kind: CronJob
metadata:
  name: ordertally-backup
  labels: {app.kubernetes.io/component: backup}
spec:
  schedule: "17 2 * * *" # the backup alerts expect one a day
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 21600 # so that one that hangs does not keep the next from starting
      template:
        metadata:
          labels: {app.kubernetes.io/component: backup}
        spec:
          restartPolicy: Never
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
          containers:
            - name: backup
              image: ordertally
              command: [aggregator, backup, --keep=7, /backups/ordertally.backup]
              envFrom:
                - configMapRef: {name: ordertally}
              env:
                - name: ORDERTALLY_SASL_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: ordertally, key: sasl-password, optional: true}
                - name: ORDERTALLY_SASL_CLIENT_SECRET
                  valueFrom:
                    secretKeyRef: {name: ordertally, key: sasl-client-secret, optional: true}
                - {name: TMPDIR, value: /tmp}
              resources:
                requests: {cpu: 500m, memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: backups, mountPath: /backups}
          volumes:
            - {name: tmp, emptyDir: {}}
            - name: backups
              persistentVolumeClaim: {claimName: ordertally-backups}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ordertally-backups
  labels: {app.kubernetes.io/component: backup}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
