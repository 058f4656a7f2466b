# expect: Succeeded
# output phase: Active
# why: a Namespace has no namespace of its own and no selfLink, yet waiting on it must work
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: namespace-active-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - {name: namespace, template: namespace}
    - name: namespace
      resource:
        action: apply
        successCondition: status.phase == Active
        manifest: |
          apiVersion: v1
          kind: Namespace
          metadata:
            name: "{{workflow.name}}"
      outputs:
        parameters:
          - {name: phase, globalName: phase, valueFrom: {jsonPath: '{.status.phase}'}}
