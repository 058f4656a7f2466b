# expect: Succeeded
# output words: ash birch
# output count: 2
# why: a selector yields a List whose items outputs can read; Argo rejects it for having no name
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: get-list-by-selector-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: make-a
            template: make-a
          - name: make-b
            template: make-b
          - name: make-other
            template: make-other
        - - name: list
            template: list
    - name: make-a
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-a"
            labels: {run: "{{workflow.name}}"}
          data: {word: ash}
    - name: make-b
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-b"
            labels: {run: "{{workflow.name}}"}
          data: {word: birch}
    - name: make-other
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}-c"
          data: {word: cedar}
    - name: list
      resource:
        action: get
        flags: ["configmaps", "-l", "run={{workflow.name}}"]
      outputs:
        parameters:
          - name: words
            globalName: words
            valueFrom:
              jsonPath: '{.items[*].data.word}'
          - name: count
            globalName: count
            valueFrom:
              jqFilter: '.items | length'
