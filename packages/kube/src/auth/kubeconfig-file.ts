import { dirname, isAbsolute, resolve, sep } from 'node:path';
import { BelayError, checkShape, formatPath, parseYaml, readTextFile, withoutNulls } from '@belay/core';
import * as z from 'zod/mini';

const text = z.optional(z.string());
const flag = z.optional(z.boolean());

const cluster = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: z.optional(z.array(z.object({ name: z.string(), extension: z.optional(z.unknown()) }))),
});

const execPlugin = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.optional(z.array(z.string())),
  env: z.optional(z.array(z.object({ name: z.string(), value: z._default(z.string(), '') }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: z.optional(z.enum(['Never', 'IfAvailable', 'Always'])),
});

const authProvider = z.object({ name: z.string(), config: z.optional(z.record(z.string(), z.string())) });

const user = z.object({
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': z.optional(z.array(z.string())),
  'as-user-extra': z.optional(z.record(z.string(), z.array(z.string()))),
  exec: z.optional(execPlugin),
  'auth-provider': z.optional(authProvider),
});

const context = z.object({ cluster: text, user: text, namespace: text });

const kubeconfig = z.object({
  'current-context': text,
  clusters: z._default(z.array(z.object({ name: z.string(), cluster: z._default(cluster, {}) })), []),
  users: z._default(z.array(z.object({ name: z.string(), user: z._default(user, {}) })), []),
  contexts: z._default(z.array(z.object({ name: z.string(), context: z._default(context, {}) })), []),
});

export type ClusterEntry = z.infer<typeof cluster>;
export type UserEntry = z.infer<typeof user>;
export type ExecPlugin = z.infer<typeof execPlugin>;
export type AuthProvider = z.infer<typeof authProvider>;
export type KubeconfigFile = z.infer<typeof kubeconfig> & { readonly path: string };

/** One kubeconfig file, with the paths in it made absolute. */
export async function readKubeconfigFile(path: string): Promise<KubeconfigFile> {
  const file = parseKubeconfig(path, await readTextFile(path));
  const beside = (relative: string | undefined): string | undefined =>
    relative ? resolve(dirname(path), relative) : undefined;
  for (const entry of file.clusters) {
    entry.cluster['certificate-authority'] = beside(entry.cluster['certificate-authority']);
  }
  for (const { user: entry } of file.users) {
    for (const key of ['client-certificate', 'client-key', 'tokenFile'] as const)
      entry[key] = beside(entry[key]);
    // A bare command is looked up on PATH.
    if (entry.exec?.command.includes(sep) && !isAbsolute(entry.exec.command)) {
      entry.exec.command = resolve(dirname(path), entry.exec.command);
    }
  }
  return file;
}

export function parseKubeconfig(path: string, source: string): KubeconfigFile {
  try {
    const [document] = parseYaml(source);
    const { value, problems } = checkShape(kubeconfig, withoutNulls(document?.value ?? {}));
    if (value !== undefined) return { ...value, path };
    const messages = problems.map(
      (problem) => `${formatPath(problem.path) || 'a kubeconfig'} ${problem.message}`,
    );
    throw new BelayError('InvalidKubeconfig', messages.join('; '), {
      position: document?.positionOf(problems[0]?.path ?? []),
    });
  } catch (error) {
    throw BelayError.from(error).about(path);
  }
}
