apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: regions-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: order
            template: order
        - - name: space
            template: space
            arguments:
              parameters: [{ name: name, value: '{{steps.order.outputs.parameters.name}}' }]
        - - name: record
            template: record
            arguments:
              parameters:
                - { name: name, value: '{{steps.order.outputs.parameters.name}}' }
                - { name: uid, value: '{{steps.space.outputs.parameters.uid}}' }

    - name: order
      annotations: { belay/cluster: east }
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            generateName: order-
      outputs:
        parameters: [{ name: name, globalName: order, valueFrom: { jsonPath: '{.metadata.name}' } }]

    - name: space
      annotations: { belay/cluster: west }
      inputs:
        parameters: [{ name: name }]
      resource:
        action: create
        successCondition: status.phase == Active
        manifest: |
          apiVersion: v1
          kind: Namespace
          metadata:
            name: '{{inputs.parameters.name}}'
      outputs:
        parameters: [{ name: uid, valueFrom: { jsonPath: '{.metadata.uid}' } }]

    - name: record
      inputs:
        parameters: [{ name: name }, { name: uid }]
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: '{{inputs.parameters.name}}'
          data:
            namespaceUID: '{{inputs.parameters.uid}}'
