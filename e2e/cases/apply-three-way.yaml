# expect: Succeeded
# output data: {"foreign":"c","kept":"d"}
# why: a second apply drops keys the first one set, keeps another writer's keys, and overwrites another writer's edit without a conflict
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: apply-three-way-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: first
            template: first
        - - name: meddle
            template: meddle
        - - name: second
            template: second
    - name: first
      resource:
        action: apply
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {kept: a, dropped: b}
    - name: meddle
      resource:
        action: patch
        mergeStrategy: merge
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {kept: edited, foreign: c}
    - name: second
      resource:
        action: apply
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {kept: d}
      outputs:
        parameters:
          - name: data
            globalName: data
            valueFrom:
              jsonPath: '{.data}'
