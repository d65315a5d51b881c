# docs/operations/deploy.md describes these, and the secrets that they refer to.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ordertally

resources:
  - aggregator.yaml
  - ingest.yaml
  - backup.yaml
  - sink.yaml # remove it if you have no PostgreSQL

images:
  - name: ordertally
    newName: ordertally # where you pushed the image
    newTag: local

# Any flag that all the commands may share, as its variable. A change restarts the pods.
configMapGenerator:
  - name: ordertally
    literals:
      - ORDERTALLY_BROKERS=kafka:9092
      - ORDERTALLY_PREFIX=ordertally

labels:
  - pairs: {app.kubernetes.io/name: ordertally}
    includeSelectors: true
