import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseJson, stringifyJson, type Slots } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import {
  startCommand,
  type CommandLine,
  type Environment,
  type Exit,
  type Running,
} from '../../harness/command.ts';
import { inputsOf } from './chart.ts';
import type { Result, Verdict } from './compare.ts';
import { dryRunFaults, type DryRunFault } from './dry-run-faults.ts';
import { interrupt } from './interrupt.ts';
import { definitionsPath, snapshotOf, watchingHooks, type Snapshot } from './observe.ts';
import type { Relay } from './relay.ts';
import type { Interruption, Scenario, Stage } from './scenario.ts';
import { ownerLabel } from './templates.ts';
import { writeTree } from './tree.ts';

export interface SideOptions {
  readonly scenario: Scenario;
  /** `helm upgrade --install`, or `belay upgrade`. */
  readonly command: CommandLine;
  readonly namespace: string;
  readonly folder: string;
  readonly env: Environment;
  readonly client: KubeClient;
  readonly relay: Relay;
  /** Limits the commands that are at work at once. */
  readonly slots: Slots;
}

export interface Run extends Result {
  readonly exit: Exit;
  readonly helmWrites: number;
}

/** An interruption, and how many writes an uninterrupted Helm makes. */
type Cut = Interruption & { readonly writes: number };

/** Only catches a hang. */
const longestRun = 300_000;

/** One program's release of a scenario's chart, in a namespace of its own. */
export class Side {
  readonly #options: SideOptions;
  #uids: Snapshot['uids'] = new Map();

  constructor(options: SideOptions) {
    this.#options = options;
  }

  async prepare(): Promise<void> {
    const { scenario, folder, relay } = this.#options;
    const kubeconfig = {
      'current-context': 'relay',
      clusters: [{ name: 'relay', cluster: { server: relay.server } }],
      contexts: [{ name: 'relay', context: { cluster: 'relay' } }],
    };
    await mkdir(folder, { recursive: true });
    await writeFile(
      join(folder, 'kubeconfig'),
      stringifyJson({ apiVersion: 'v1', kind: 'Config', ...kubeconfig }),
      { mode: 0o600 },
    );
    if (!scenario.features.has('new namespace')) await this.#ensureNamespace();
  }

  async dryRun(): Promise<Verdict> {
    const { scenario, client, relay, namespace } = this.#options;
    const fault: DryRunFault = dryRunFaults[scenario.dryRun.fault];
    if (fault.taken !== undefined) {
      await this.#ensureNamespace();
      const body = { metadata: { name: fault.taken } };
      await client.request({ method: 'POST', path: `/api/v1/namespaces/${namespace}/configmaps`, body });
    }
    const inputs = await this.#writeInputs(scenario.dryRun.stage, fault);
    const place = fault.inMissingNamespace ? [`--namespace=${namespace}-missing`] : this.#namespaceFlags();
    const before = relay.writes.length;
    const { status, stderr } = await this.#run([
      ...inputs,
      ...place,
      ...(fault.flags ?? []),
      '--dry-run=server',
    ]);
    const writes = relay.writes.slice(before).map(({ method, path }) => `${method} ${path}`);
    return { passed: status === 0, stderr, writes };
  }

  async deploy(stage: Stage, cut?: Cut): Promise<Run> {
    const { scenario, client, relay, namespace } = this.#options;
    const args = [...(await this.#writeInputs(stage)), ...this.#namespaceFlags()];
    if (!scenario.features.has('OpenAPI validation')) args.push('--disable-openapi-validation');
    const before = relay.writes.length;
    const [exit, hooks] = await watchingHooks(client, namespace, () =>
      cut === undefined ? this.#run(args) : this.#runInterrupted(args, cut),
    );
    const writes = relay.writes.slice(before);
    const { objects, uids, deployed } = await snapshotOf(client, namespace);
    const keptUid = Object.fromEntries(
      [...uids]
        .filter(([key]) => this.#uids.has(key))
        .map(([key, uid]) => [key, this.#uids.get(key) === uid]),
    );
    this.#uids = uids;
    const deletedClaims = Object.fromEntries(
      writes
        .filter(({ method, path }) => method === 'DELETE' && path.includes('/persistentvolumeclaims/'))
        .map(({ path }) => [path, true]),
    );
    const state = stringifyJson({ objects, keptUid, deletedClaims, deployed }).replaceAll(
      namespace,
      'NAMESPACE',
    );
    return { exit, hooks, state: parseJson(state), helmWrites: writes.filter(({ byHelm }) => byHelm).length };
  }

  /** Every CRD slows every later Helm. Namespaces cost more to delete than to leave. */
  async cleanUp(): Promise<void> {
    const { client, namespace, folder } = this.#options;
    await client.request({
      method: 'DELETE',
      path: definitionsPath,
      query: { labelSelector: `${ownerLabel}=${namespace}` },
    });
    await rm(folder, { recursive: true, force: true });
  }

  /** A Belay whose Helm is killed has to finish by itself. One that is killed is run again. */
  async #runInterrupted(args: readonly string[], cut: Cut): Promise<Exit> {
    const first = cut.abandoned ? [...args, '--set=abandoned=true'] : args;
    const { exit, landed } = await this.#inTurn(() =>
      interrupt(this.#start(first), this.#options.relay, cut),
    );
    if (!landed && exit.status === 0) throw new Error('the run ended before it could be interrupted');
    // This one takes no turn, since it mostly waits for the Lease to run out.
    return landed && cut.victim === 'belay' ? this.#start(args).ended : exit;
  }

  #run(args: readonly string[]): Promise<Exit> {
    return this.#inTurn(() => this.#start(args).ended);
  }

  async #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const release = await this.#options.slots.take(undefined);
    return work().finally(release);
  }

  #start(args: readonly string[]): Running {
    const { command, folder, env } = this.#options;
    const running = startCommand([...command, 'app', ...args], {
      cwd: join(folder, 'inputs'),
      // Helm is short-lived, and collecting its garbage is a quarter of its work.
      env: { ...env, KUBECONFIG: join(folder, 'kubeconfig'), GOGC: '800' },
    });
    const timer = setTimeout(() => running.child.kill('SIGKILL'), longestRun).unref();
    running.child.once('exit', () => clearTimeout(timer));
    return running;
  }

  /** Each edition takes the place of the last, as in a working copy. */
  async #writeInputs(stage: Stage, fault?: DryRunFault): Promise<readonly string[]> {
    const { scenario, namespace, folder } = this.#options;
    const { tree, args } = inputsOf(scenario, { stage, namespace, fault });
    await rm(join(folder, 'inputs'), { recursive: true, force: true });
    await writeTree(join(folder, 'inputs'), tree);
    return args;
  }

  #namespaceFlags(): string[] {
    const { scenario, namespace } = this.#options;
    return [
      `--namespace=${namespace}`,
      ...(scenario.features.has('new namespace') ? ['--create-namespace'] : []),
    ];
  }

  async #ensureNamespace(): Promise<void> {
    const { client, namespace: name } = this.#options;
    const resource = await client.discovery.resolveKind('v1', 'Namespace');
    if ((await client.find({ resource, name })) === undefined)
      await client.create({ resource }, { metadata: { name } });
  }
}
