# expect: Succeeded
# output mode: 420
# why: values compare as text, != and notin match a missing field, > and < ignore non-integers, and manifests are YAML 1.1 (0644 is 420, a bare no is false)
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  generateName: condition-operators-
spec:
  entrypoint: main
  templates:
    - name: main
      resource:
        action: create
        successCondition: 'template.spec.volumes.0.secret.defaultMode = 420, template.spec.automountServiceAccountToken == false, metadata.annotations.count > 9, metadata.annotations.blank, kind in (Pod, PodTemplate), status.phase != Failed, status.phase notin (Failed, Error), !status'
        failureCondition: 'status.failed > 0, status.failed < 1, metadata.annotations.ratio > 0, metadata.annotations.count == 10.0, template.spec.automountServiceAccountToken == False, template.spec.containers.1, template.spec.containers.length'
        manifest: |
          apiVersion: v1
          kind: PodTemplate
          metadata:
            name: "{{workflow.name}}"
            annotations: {count: "10", ratio: "1.5", blank: ""}
          template:
            spec:
              automountServiceAccountToken: no
              containers: [{name: web, image: example.invalid/web}]
              volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0644}}]
      outputs:
        parameters:
          - name: mode
            globalName: mode
            valueFrom:
              jsonPath: '{.template.spec.volumes[0].secret.defaultMode}'
