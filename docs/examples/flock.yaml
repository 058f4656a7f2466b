# Makes a namespace, defines a kind whose plural nobody could guess, and waits for one of its objects
# while a second branch plays the operator.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: flock-
spec:
  entrypoint: main
  arguments:
    parameters:
      - { name: pond, value: millpond }
  templates:
    - name: main
      dag:
        tasks:
          - { name: make-namespace, template: namespace }
          - { name: define-geese, template: definition }
          - { name: release-goose, template: goose, depends: make-namespace && define-geese }
          - { name: await-landing, template: landing, depends: release-goose }
          - { name: operator, template: operator, depends: release-goose }

    - name: namespace
      resource:
        action: apply
        successCondition: status.phase == Active
        manifest: |
          apiVersion: v1
          kind: Namespace
          metadata:
            name: "{{workflow.parameters.pond}}"

    - name: definition
      resource:
        action: apply
        successCondition: ready()
        manifest: |
          apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata:
            name: flock.birds.example.com
          spec:
            group: birds.example.com
            scope: Namespaced
            names: {kind: Goose, plural: flock}
            versions:
              - name: v1
                served: true
                storage: true
                schema:
                  openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}

    - name: goose
      resource:
        action: apply
        manifest: |
          apiVersion: birds.example.com/v1
          kind: Goose
          metadata:
            name: greylag
            namespace: "{{workflow.parameters.pond}}"
          status:
            conditions: [{type: Landed, status: "False", reason: Circling}]

    - name: landing
      timeout: 1m
      resource:
        action: get
        flags: [goose, greylag, -n, "{{workflow.parameters.pond}}"]
        successCondition: status.conditions.#(type=="Landed").status == True
        failureCondition: status.conditions.#(type=="Landed").reason == Lost
      outputs:
        parameters:
          - name: landing
            globalName: landing
            valueFrom:
              jsonPath: "{.metadata.name} landed in {.metadata.namespace}"

    - name: operator
      steps:
        - [{ name: circle, template: pause }]
        - [{ name: touch-down, template: touch-down }]

    - name: pause
      suspend: { duration: 3s }

    - name: touch-down
      resource:
        action: patch
        flags: [goose, greylag, -n, "{{workflow.parameters.pond}}"]
        manifest: |
          status:
            conditions: [{type: Landed, status: "True", reason: Arrived}]
