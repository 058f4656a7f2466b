import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@belay/core';
import type { NodeContainer } from './container.ts';
import type { ControlPlane } from './control-plane.ts';
import { network } from './machine.ts';
import { runtimeEndpoint } from './runtime.ts';

const configuration = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: runtimeEndpoint,
  volumePluginDir: '/var/lib/volume-plugins',
  resolvConf: '',
  // Nothing outside the container can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  // The kubelet must not manage the machine's resources.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  oomScoreAdj: 0,
  evictionHard: { 'memory.available': '0%' },
  // An image that was garbage-collected could not be pulled again.
  imageGCHighThresholdPercent: 100,
};

/** Starts the kubelet and kube-proxy, and waits until a pod can be created and run. */
export async function joinNode(container: NodeContainer, controlPlane: ControlPlane): Promise<void> {
  const config = join(container.folder, 'kubelet.json');
  await writeFile(config, stringifyJson(configuration));
  const kubeconfig = `--kubeconfig=${controlPlane.kubeconfig}`;
  controlPlane.startDaemon('kubelet', [kubeconfig, `--config=${config}`, `--node-ip=${network.nodeAddress}`]);
  // Zero leaves each of these as the machine has it.
  const untouched = ['max-per-core', 'tcp-timeout-established', 'tcp-timeout-close-wait'];
  controlPlane.startDaemon('kube-proxy', [
    kubeconfig,
    '--oom-score-adj=0',
    ...untouched.map((setting) => `--conntrack-${setting}=0`),
  ]);
  await container.retryUntilSuccess(
    controlPlane.kubectl('wait', `node/${network.nodeName}`, '--for=condition=Ready'),
  );
  await container.retryUntilSuccess(
    controlPlane.kubectl('get', 'serviceaccount/default', 'configmap/kube-root-ca.crt'),
  );
}
