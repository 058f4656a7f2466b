# expect: Succeeded
# output size: 3
# why: a kind defined a moment ago must be usable at once, despite cached discovery or a CRD not yet served; in Argo the start-up time of the next pod hides this race
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: crd-then-cr-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: define
            template: define
        - - name: make
            template: make
    - name: define
      resource:
        action: apply
        manifest: |
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata:
            name: "widgets.{{workflow.name}}.example.com"
          spec:
            group: "{{workflow.name}}.example.com"
            scope: Namespaced
            names: {kind: Widget, plural: widgets}
            versions:
              - name: v1
                served: true
                storage: true
                schema:
                  openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: make
      resource:
        action: create
        successCondition: 'spec.size == 3'
        manifest: |
          apiVersion: {{workflow.name}}.example.com/v1
          kind: Widget
          metadata:
            name: "{{workflow.name}}"
          spec: {size: 3}
      outputs:
        parameters:
          - name: size
            globalName: size
            valueFrom:
              jsonPath: '{.spec.size}'
