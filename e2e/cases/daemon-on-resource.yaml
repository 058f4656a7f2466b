# expect: Succeeded
# output seen: served
# why: a resource step with daemon runs to its end, and gives its outputs
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: { generateName: daemon-on-resource- }
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - [{ name: serve, template: serve }]
      outputs:
        parameters:
          - name: seen
            globalName: seen
            valueFrom: { parameter: '{{steps.serve.outputs.parameters.state}}' }
    - name: serve
      daemon: true
      resource:
        action: create
        manifest: '{apiVersion: v1, kind: ConfigMap, metadata: {generateName: daemon-}, data: {state: served}}'
      outputs:
        parameters:
          - { name: state, valueFrom: { jsonPath: '{.data.state}' } }
