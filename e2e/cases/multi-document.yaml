# expect: Succeeded
# output first: one
# output second: two
# why: every document is sent, empty documents are skipped, and the condition must hold for each object
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: multi-document-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: make
            template: make
        - - name: read-first
            template: read-first
          - name: read-second
            template: read-second
    - name: make
      resource:
        action: create
        successCondition: 'data.state == ready'
        manifest: |
          ---
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-first"
          data: {state: ready, word: one}
          ---
          # nothing in this document
          ---
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-second"
          data: {state: ready, word: two}
    - name: read-first
      resource:
        action: get
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-first"
      outputs:
        parameters:
          - name: first
            globalName: first
            valueFrom:
              jsonPath: '{.data.word}'
    - name: read-second
      resource:
        action: get
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-second"
      outputs:
        parameters:
          - name: second
            globalName: second
            valueFrom:
              jsonPath: '{.data.word}'
