# One harmless release in three clusters. Put the names of your own contexts in the place of these.
apiVersion: belay/v1
kind: UpgradePlan
components:
  - { name: agent, namespace: fleet, createNamespace: true, chart: ./chart, values: { edition: 2 } }
clusters:
  - { context: staging, wave: canary, components: { agent: { values: { edition: 3 } } } }
  - { context: production-eu, wave: production }
  - { context: production-us, wave: production }
waves:
  - name: canary
    pause: 1s
    check: { command: [kubectl, get, configmap, agent, --namespace, fleet] }
  - name: production
    maxParallel: 2
