apiVersion: belay/v1
kind: UpgradePlan
components:
  - { name: gateway, namespace: practice, createNamespace: true, chart: ./chart, valuesFiles: [gateway.yaml] }
authorities:
  - name: internal
    certFile: ca.crt
    keyFile: ca.key
    trustedBy: [{ component: gateway, value: ca }]
certificates:
  - name: gateway
    authority: internal
    component: gateway
    certValue: tls.crt
    keyValue: tls.key
    names: [gateway.practice.svc]
    validity: 90d
