apiVersion: v2
name: belay
description: The Belay controller, which runs Argo Workflows
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.21.0-0'
