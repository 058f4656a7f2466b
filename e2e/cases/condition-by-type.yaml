# expect: Succeeded
# output reason: Fired
# why: a condition is picked by its type wherever it sits in the list (gjson query syntax, an extension); another type being True must not end the wait
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: condition-by-type-
spec:
  entrypoint: main
  templates:
    - name: main
      steps:
        - - name: define
            template: define
        - - name: make
            template: make
        - - name: await
            template: await
          - name: operator
            template: operator
    - name: operator
      steps:
        - - name: see-request
            template: see-request
        - - name: finish
            template: finish
    - name: define
      resource:
        action: apply
        successCondition: 'status.conditions.1.type == Established, status.conditions.1.status == True'
        manifest: |
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata:
            name: "kilns.by-type.example.com"
          spec:
            group: "by-type.example.com"
            scope: Namespaced
            names: {kind: Kiln, plural: kilns}
            versions:
              - name: v1
                served: true
                storage: true
                schema:
                  openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
    - name: make
      resource:
        action: create
        manifest: |
          apiVersion: by-type.example.com/v1
          kind: Kiln
          metadata:
            name: "{{workflow.name}}"
          spec: {fire: false}
          status:
            conditions:
              - {type: Loaded, status: "True"}
              - {type: Ready, status: "False", reason: Cold}
    - name: await
      resource:
        action: patch
        mergeStrategy: merge
        successCondition: 'status.conditions.#(type=="Ready").status == True'
        failureCondition: 'status.conditions.#(type=="Cracked").status == True'
        manifest: |
          apiVersion: by-type.example.com/v1
          kind: Kiln
          metadata:
            name: "{{workflow.name}}"
          spec: {fire: true}
      outputs:
        parameters:
          - name: reason
            globalName: reason
            valueFrom:
              jsonPath: '{.status.conditions[?(@.type=="Ready")].reason}'
    - name: see-request
      resource:
        action: get
        successCondition: 'spec.fire == true'
        manifest: |
          apiVersion: by-type.example.com/v1
          kind: Kiln
          metadata:
            name: "{{workflow.name}}"
    - name: finish
      resource:
        action: patch
        mergeStrategy: merge
        manifest: |
          apiVersion: by-type.example.com/v1
          kind: Kiln
          metadata:
            name: "{{workflow.name}}"
          status:
            conditions:
              - {type: Cracked, status: "False"}
              - {type: Loaded, status: "True"}
              - {type: Ready, status: "True", reason: Fired}
