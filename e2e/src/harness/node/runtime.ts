import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringifyJson } from '@belay/core';
import type { NodeContainer } from './container.ts';
import { busyboxImage, importBusybox } from './images.ts';
import { network } from './machine.ts';
import { cniFolder } from './requirements.ts';

/** In the container's own /run. */
export const runtimeEndpoint = 'unix:///run/containerd/containerd.sock';

/** Starts containerd, with a bridge for pods and the busybox image. */
export async function startRuntime(container: NodeContainer): Promise<void> {
  const networks = join(container.folder, 'networks');
  const ipam = { type: 'host-local', subnet: network.pods, routes: [{ dst: network.services }] };
  const bridge = { type: 'bridge', bridge: network.bridge, isGateway: true, hairpinMode: true, ipam };
  await mkdir(networks);
  await writeFile(
    join(networks, 'pods.conflist'),
    stringifyJson({ cniVersion: '1.0.0', name: 'pods', plugins: [bridge] }),
  );

  const config = join(container.folder, 'containerd.toml');
  await writeFile(
    config,
    `version = 2
# It would make /opt/containerd.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${busyboxImage}"
# Root in a container or a small virtual machine may be allowed neither.
disable_apparmor = true
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${cniFolder}"
conf_dir = ${stringifyJson(networks)}
`,
  );
  container.startDaemon(['containerd', `--config=${config}`]);
  await container.retryUntilSuccess(['ctr', 'version']);
  await importBusybox(container);
}
