# expect: Failed
# output stage: waiting
# why: removing the object ends the wait with a failure instead of a hang; the output proves the wait had begun
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: deleted-while-waiting-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: make
            template: make
        - - name: await
            template: await
          - name: remover
            template: remover
    - name: remover
      steps:
        - - name: see-waiter
            template: see-waiter
        - - name: remove
            template: remove
    - name: make
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {stage: made}
    - name: await
      resource:
        action: patch
        mergeStrategy: merge
        successCondition: 'data.stage == finished'
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {stage: waiting}
    - name: see-waiter
      resource:
        action: get
        successCondition: 'data.stage == waiting'
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
      outputs:
        parameters:
          - name: stage
            globalName: stage
            valueFrom:
              jsonPath: '{.data.stage}'
    - name: remove
      resource:
        action: delete
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
