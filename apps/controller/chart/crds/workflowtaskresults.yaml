# How an executor pod reports on its step.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflowtaskresults.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names:
    kind: WorkflowTaskResult
    listKind: WorkflowTaskResultList
    plural: workflowtaskresults
    singular: workflowtaskresult
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            phase: {type: string}
            message: {type: string}
            progress: {type: string}
            outputs: {type: object, x-kubernetes-map-type: atomic, x-kubernetes-preserve-unknown-fields: true}
