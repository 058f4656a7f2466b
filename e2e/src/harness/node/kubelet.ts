import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@belay/core';
import type { ControlPlane } from './control-plane.ts';
import type { Enclosure } from './enclosure.ts';
import { network } from './machine.ts';
import { runtimeEndpoint } from './runtime.ts';

const configuration = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: runtimeEndpoint,
  volumePluginDir: '/var/lib/volume-plugins',
  resolvConf: '',
  // Nothing outside the enclosure can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // The machine is not the kubelet's to manage.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  oomScoreAdj: 0,
  evictionHard: { 'memory.available': '0%' },
  // An image that was collected could not be pulled again.
  imageGCHighThresholdPercent: 100,
};

/** Starts the kubelet and kube-proxy, and waits until a pod can be created and run. */
export async function joinNode(enclosure: Enclosure, controlPlane: ControlPlane): Promise<void> {
  const config = join(enclosure.folder, 'kubelet.json');
  await writeFile(config, stringifyJson(configuration));
  const kubeconfig = `--kubeconfig=${controlPlane.kubeconfig}`;
  controlPlane.serve('kubelet', [kubeconfig, `--config=${config}`, `--node-ip=${network.nodeAddress}`]);
  // Zero leaves each of these as the machine has it.
  const untouched = ['max-per-core', 'tcp-timeout-established', 'tcp-timeout-close-wait'];
  controlPlane.serve('kube-proxy', [
    kubeconfig,
    '--oom-score-adj=0',
    ...untouched.map((setting) => `--conntrack-${setting}=0`),
  ]);
  await enclosure.until(controlPlane.kubectl('wait', `node/${network.nodeName}`, '--for=condition=Ready'));
  await enclosure.until(controlPlane.kubectl('get', 'serviceaccount/default', 'configmap/kube-root-ca.crt'));
}
