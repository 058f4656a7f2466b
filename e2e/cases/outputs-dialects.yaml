# expect: Succeeded
# output names: web log
# output last: log
# output image: example.invalid/log
# output tier: front
# output ranged: 80;443;
# output port: {"containerPort":80,"protocol":"TCP"}
# output missing: []
# output bare: .kind
# output jq-text: PodTemplate
# output jq-object: {"a":[true,null],"z":1}
# output jq-missing: null
# why: jsonPath is a kubectl text template (spaces between results, missing is empty, default unused); jq prints strings bare, sorts keys and says null for missing
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: outputs-dialects-
spec:
  entrypoint: main
  templates:
    - name: main
      resource:
        action: create
        manifest: |
          apiVersion: v1
          kind: PodTemplate
          metadata:
            name: "{{workflow.name}}"
            labels: {app.example.com/tier: front}
            annotations: {blob: '{"z": 1, "a": [true, null]}'}
          template:
            spec:
              containers:
                - {name: web, image: example.invalid/web, ports: [{containerPort: 80}, {containerPort: 443}]}
                - {name: log, image: example.invalid/log}
      outputs:
        parameters:
          - name: names
            globalName: names
            valueFrom:
              jsonPath: '{.template.spec.containers[*].name}'
          - name: last
            globalName: last
            valueFrom:
              jsonPath: '{.template.spec.containers[-1].name}'
          - name: image
            globalName: image
            valueFrom:
              jsonPath: '{.template.spec.containers[?(@.name=="log")].image}'
          - name: tier
            globalName: tier
            valueFrom:
              jsonPath: '{.metadata.labels.app\.example\.com/tier}'
          - name: ranged
            globalName: ranged
            valueFrom:
              jsonPath: '{range .template.spec.containers[0].ports[*]}{.containerPort}{";"}{end}'
          - name: port
            globalName: port
            valueFrom:
              jsonPath: '{.template.spec.containers[0].ports[0]}'
          - name: missing
            globalName: missing
            valueFrom:
              jsonPath: '[{.no.such.field}]'
              default: 'unused'
          - name: bare
            globalName: bare
            valueFrom:
              jsonPath: '.kind'
          - name: jq-text
            globalName: jq-text
            valueFrom:
              jqFilter: '.kind'
          - name: jq-object
            globalName: jq-object
            valueFrom:
              jqFilter: '.metadata.annotations.blob | fromjson'
          - name: jq-missing
            globalName: jq-missing
            valueFrom:
              jqFilter: '.no.such.field'
