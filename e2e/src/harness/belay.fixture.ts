import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, type TestContext } from 'vitest';
import { startCommand } from './command.ts';
import { launcher } from './paths.ts';

export interface Launch {
  readonly kubeconfig?: string;
  readonly stdin?: string | Buffer;
  readonly env?: Record<string, string | undefined>;
  readonly cwd?: string;
}

/** Starts a program in a process group of its own, as a shell would, and with no cluster but the one given. */
export function start(program: string, args: readonly string[], launch: Launch = {}) {
  const env = {
    KUBECONFIG: launch.kubeconfig ?? '/nonexistent',
    KUBERNETES_SERVICE_HOST: undefined,
  };
  const running = startCommand([program, ...args], {
    ...launch,
    detached: true,
    env: { ...env, ...launch.env },
  });
  return {
    ...running,
    ended: running.ended.then((exit) => ({ ...exit, json: () => JSON.parse(exit.stdout) })),
    /** Signals the whole group, as a terminal does. */
    signal: (signal: NodeJS.Signals) => process.kill(-Number(running.child.pid), signal),
  };
}

/** For a test that acts while Belay runs. */
export function startBelay(args: readonly string[], launch: Launch = {}) {
  const running = start(process.execPath, [launcher, ...args], launch);
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return running;
}

export function belay(args: readonly string[], launch: Launch = {}) {
  return start(process.execPath, [launcher, ...args], launch).ended;
}

/** Removed when the test ends. A concurrent test has to give its context. */
export function scratchFolder(context: Pick<TestContext, 'onTestFinished'> = { onTestFinished }) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  context.onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function fileWith(content: string | Buffer, name = 'workflow.yaml') {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export function uniqueName(prefix: string) {
  return `${prefix}-${randomBytes(4).toString('hex')}`;
}

/** A Workflow, as JSON, that starts at the first of these templates. */
export function workflowOf(templates: readonly { name: string; [field: string]: unknown }[], spec = {}) {
  return JSON.stringify({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { generateName: 'test-' },
    spec: { entrypoint: templates[0]?.name, templates, ...spec },
  });
}

export function configMap(metadata: object, data: object = {}) {
  return JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
}
