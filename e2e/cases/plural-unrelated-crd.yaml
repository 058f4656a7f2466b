# expect: Succeeded
# output phase: Landed
# why: a CRD may pick any plural, so waiting has to use the served name; the status arrives only after the wait has begun
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: plural-unrelated-crd-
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
        - - name: land
            template: land
    - name: define
      resource:
        action: apply
        successCondition: 'status.conditions.1.type == Established, status.conditions.1.status == True'
        manifest: |
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata:
            name: "flock.plural-unrelated.example.com"
          spec:
            group: "plural-unrelated.example.com"
            scope: Namespaced
            names: {kind: Goose, plural: flock}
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
          apiVersion: plural-unrelated.example.com/v1
          kind: Goose
          metadata:
            name: "{{workflow.name}}"
          spec: {order: fly}
    - name: await
      resource:
        action: patch
        mergeStrategy: merge
        successCondition: 'status.phase == Landed'
        failureCondition: 'status.phase == Lost'
        manifest: |
          apiVersion: plural-unrelated.example.com/v1
          kind: Goose
          metadata:
            name: "{{workflow.name}}"
          spec: {order: land}
      outputs:
        parameters:
          - name: phase
            globalName: phase
            valueFrom:
              jsonPath: '{.status.phase}'
    - name: see-request
      resource:
        action: get
        successCondition: 'spec.order == land'
        manifest: |
          apiVersion: plural-unrelated.example.com/v1
          kind: Goose
          metadata:
            name: "{{workflow.name}}"
    - name: land
      resource:
        action: patch
        mergeStrategy: merge
        manifest: |
          apiVersion: plural-unrelated.example.com/v1
          kind: Goose
          metadata:
            name: "{{workflow.name}}"
          status: {phase: Landed}
