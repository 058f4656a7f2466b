import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { BelayError, checkShape, messageOf, stringifyJson, systemCodeOf, tryParseJson } from '@belay/core';
import * as z from 'zod/mini';
import type { Credential, Endpoint, Environment } from './access.ts';
import type { ClusterEntry, ExecPlugin } from './kubeconfig-file.ts';

export interface PluginContext {
  readonly cluster: ClusterEntry;
  readonly endpoint: Endpoint;
  readonly env: Environment;
  readonly signal: AbortSignal | undefined;
}

const execCredential = z.object({
  status: z.object({
    token: z.nullish(z.string()),
    clientCertificateData: z.nullish(z.string()),
    clientKeyData: z.nullish(z.string()),
    expirationTimestamp: z.nullish(z.string()),
  }),
});

/** Runs a credential plugin. It shares our terminal, because it may ask the user to sign in. */
export async function runExecPlugin(plugin: ExecPlugin, context: PluginContext): Promise<Credential> {
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  if (plugin.interactiveMode === 'Always' && !interactive) {
    throw failed(plugin, 'needs a terminal', 'Run this from a terminal, or sign in first.');
  }
  const spec = { interactive, cluster: plugin.provideClusterInfo ? clusterInfo(context) : undefined };
  const child = spawn(plugin.command, plugin.args ?? [], {
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
    signal: context.signal,
    env: {
      ...context.env,
      ...Object.fromEntries((plugin.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: stringifyJson({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec }),
    },
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
    if (systemCodeOf(error) !== 'ENOENT') throw failed(plugin, `did not start: ${messageOf(error)}`);
    throw failed(plugin, 'was not found', plugin.installHint ?? 'Install it, or put it on PATH.');
  });
  if (child.exitCode !== 0)
    throw failed(plugin, `ended with ${child.signalCode ?? `status ${child.exitCode}`}`);
  return credentialIn(plugin, output);
}

function credentialIn(plugin: ExecPlugin, output: string): Credential {
  const printed = tryParseJson(output);
  if (printed === undefined) throw failed(plugin, 'did not print JSON');
  const status = checkShape(execCredential, printed).value?.status;
  if (!status || !(status.token || (status.clientCertificateData && status.clientKeyData))) {
    throw failed(plugin, 'printed neither a token nor a certificate with its key');
  }
  const renewAt = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) : undefined;
  if (Number.isNaN(renewAt)) throw failed(plugin, 'printed an expirationTimestamp that is not a time');
  return {
    authorization: status.token ? `Bearer ${status.token}` : undefined,
    cert: status.clientCertificateData || undefined,
    key: status.clientKeyData || undefined,
    renewAt,
  };
}

function clusterInfo({ cluster, endpoint }: PluginContext): object {
  return {
    server: endpoint.server,
    'tls-server-name': endpoint.serverName,
    'insecure-skip-tls-verify': endpoint.insecure,
    'certificate-authority-data': endpoint.ca && Buffer.from(endpoint.ca).toString('base64'),
    'proxy-url': cluster['proxy-url'],
    config: cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

function failed(plugin: ExecPlugin, reason: string, remedy = 'Run it by hand to see why.'): BelayError {
  return new BelayError('CredentialsFailed', `the credential plugin '${plugin.command}' ${reason}`, {
    remedy,
  });
}
