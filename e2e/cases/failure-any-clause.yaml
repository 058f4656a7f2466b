# expect: Failed
# message: failure condition 'data\.errors ?> ?0' evaluated true
# why: commas in failureCondition mean OR, and failure wins when success also holds
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: failure-any-clause-
spec:
  entrypoint: main
  templates:
    - name: main
      resource:
        action: create
        successCondition: 'data.phase == Done'
        failureCondition: 'data.phase == Broken, data.errors > 0'
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: "{{workflow.name}}"
          data: {phase: Done, errors: "2"}
