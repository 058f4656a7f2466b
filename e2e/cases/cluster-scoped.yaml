# expect: Succeeded
# output phase: Active
# output scope: cluster
# why: scope comes from discovery: a stray namespace on a cluster-scoped object is dropped, and a name with capitals and a colon reaches the URL unchanged
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: cluster-scoped-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: space
            template: space
          - name: role
            template: role
        - - name: drop-role
            template: drop-role
    - name: space
      resource:
        action: apply
        successCondition: 'status.phase == Active'
        manifest: |
          apiVersion: v1
          kind: Namespace
          metadata:
            name: "{{workflow.name}}"
      outputs:
        parameters:
          - name: phase
            globalName: phase
            valueFrom:
              jsonPath: '{.status.phase}'
    - name: role
      resource:
        action: create
        successCondition: 'metadata.uid, !metadata.namespace'
        manifest: |
          apiVersion: rbac.authorization.k8s.io/v1
          kind: ClusterRole
          metadata:
            name: "Cases:{{workflow.name}}"
            namespace: no-such-namespace
          rules: []
      outputs:
        parameters:
          - name: scope
            globalName: scope
            valueFrom:
              jqFilter: '.metadata.namespace // "cluster"'
    - name: drop-role
      resource:
        action: delete
        flags: ["clusterrole", "Cases:{{workflow.name}}"]
