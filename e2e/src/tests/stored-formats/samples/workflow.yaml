apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: sample
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - [{ name: first, template: first }]
        - [{ name: gate, template: gate }]
        - - name: last
            template: last
            arguments:
              parameters: [{ name: after, value: '{{steps.first.outputs.parameters.made}}' }]
    - name: first
      resource:
        action: create
        manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {generateName: first-}}'
      outputs:
        parameters: [{ name: made, valueFrom: { jsonPath: '{.metadata.name}' } }]
    - name: gate
      resource:
        action: get
        manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {name: gate}}'
        successCondition: data.state == open
    - name: last
      inputs:
        parameters: [{ name: after }]
      resource:
        action: create
        manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {name: last}, data: {after: "{{inputs.parameters.after}}"}}'
