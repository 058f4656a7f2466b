# expect: Failed
# message: failure condition 'data\.phase in \(Broken, ?Lost\)' evaluated true
# output reason: out of clay
# why: outputs are still taken from the object that met failureCondition, so later handlers can see why; Argo fails the step with no outputs
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: outputs-after-failure-
spec:
  entrypoint: main
  templates:
    - name: main
      resource:
        action: create
        successCondition: 'data.phase == Done'
        failureCondition: 'data.phase in (Broken, Lost)'
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {phase: Broken, reason: out of clay}
      outputs:
        parameters:
          - name: reason
            globalName: reason
            valueFrom:
              jsonPath: '{.data.reason}'
