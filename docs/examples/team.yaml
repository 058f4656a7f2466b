apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: team-
spec:
  entrypoint: namespace
  arguments:
    parameters:
      - { name: team, value: payments }
  templates:
    - name: namespace
      timeout: 1m
      resource:
        action: apply
        successCondition: status.phase == Active
        manifest: |
          apiVersion: v1
          kind: Namespace
          metadata:
            name: "{{workflow.parameters.team}}"
      outputs:
        parameters:
          - { name: uid, globalName: uid, valueFrom: { jsonPath: "{.metadata.uid}" } }
