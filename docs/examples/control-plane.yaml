# The order of a self-hosted control plane, with a harmless chart in the place of each real one.
apiVersion: belay/v1
kind: UpgradePlan
components:
  - { name: api-server, namespace: practice, createNamespace: true, chart: ./chart, values: { edition: 2 } }
  - { name: controller-manager, namespace: practice, chart: ./chart, values: { edition: 2 } }
  - { name: scheduler, namespace: practice, chart: ./chart, values: { edition: 2 }, needs: [api-server] }
