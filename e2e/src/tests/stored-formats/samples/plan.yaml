apiVersion: belay/v1
kind: UpgradePlan
components:
  - name: db
    namespace: released-plan
    createNamespace: true
    chart: ./chart
    valuesFiles: [values.yaml]
    values: { size: large }
    timeout: 1m
    crds: apply
  - name: web
    namespace: released-plan
    chart: ./chart
    helmArgs: [--set, message=from a flag]
    wait: false
    needs: [db]
