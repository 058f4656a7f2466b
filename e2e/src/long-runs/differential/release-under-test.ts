import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parseJson, stringifyJson, type Semaphore } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import {
  startCommand,
  type CommandLine,
  type Environment,
  type Exit,
  type Running,
} from '../../harness/command.ts';
import { inputsOf } from './chart.ts';
import type { DeployResult, DryRunResult } from './compare.ts';
import { dryRunFaults, type DryRunFault } from './dry-run-faults.ts';
import { interrupt } from './interrupt.ts';
import { crdsPath, recordHookEvents, snapshotOf, type Snapshot } from './observe.ts';
import type { Interruption, Operation, Scenario } from './scenario.ts';
import { ownerLabel } from './templates.ts';
import { writeTree } from './tree.ts';
import type { WriteRecorder } from './write-recorder.ts';

export interface ReleaseOptions {
  readonly scenario: Scenario;
  /** `helm upgrade --install`, or `belay upgrade`. */
  readonly command: CommandLine;
  readonly namespace: string;
  readonly folder: string;
  readonly env: Environment;
  readonly client: KubeClient;
  readonly recorder: WriteRecorder;
  /** Limits how many commands run at once. */
  readonly commands: Semaphore;
}

export interface DeployRun extends DeployResult {
  readonly exit: Exit;
  readonly helmWrites: number;
}

/** An interruption, and how many writes an uninterrupted Helm makes. */
type PlannedInterruption = Interruption & { readonly writes: number };

/** Only catches a hang. */
const commandTimeout = 300_000;

/** One program's release of a scenario's chart, in a namespace of its own. */
export class ReleaseUnderTest {
  readonly #options: ReleaseOptions;
  #uids: Snapshot['uids'] = new Map();

  constructor(options: ReleaseOptions) {
    this.#options = options;
  }

  async prepare(): Promise<void> {
    if (!this.#options.scenario.features.has('new namespace')) await this.#ensureNamespace();
  }

  async dryRun(): Promise<DryRunResult> {
    const { scenario, client, recorder, namespace } = this.#options;
    const fault: DryRunFault = dryRunFaults[scenario.dryRun.fault];
    if (fault.taken !== undefined) {
      await this.#ensureNamespace();
      const body = { metadata: { name: fault.taken } };
      await client.request({ method: 'POST', path: `/api/v1/namespaces/${namespace}/configmaps`, body });
    }
    const inputs = await this.#writeInputs(scenario.dryRun.operation, fault);
    const namespaceFlags = fault.inMissingNamespace
      ? [`--namespace=${namespace}-missing`]
      : this.#namespaceFlags();
    const before = recorder.writes.length;
    const args = [...inputs, ...namespaceFlags, ...(fault.flags ?? []), '--dry-run=server'];
    const { status, stderr } = await this.#run(args);
    const writes = recorder.writes.slice(before).map(({ method, path }) => `${method} ${path}`);
    return { passed: status === 0, stderr, writes };
  }

  async deploy(operation: Operation, interruption?: PlannedInterruption): Promise<DeployRun> {
    const { scenario, client, recorder, namespace } = this.#options;
    const args = [...(await this.#writeInputs(operation)), ...this.#namespaceFlags()];
    if (!scenario.features.has('OpenAPI validation')) args.push('--disable-openapi-validation');
    const before = recorder.writes.length;
    const [exit, hooks] = await recordHookEvents(client, namespace, () =>
      interruption === undefined ? this.#run(args) : this.#runInterrupted(args, interruption),
    );
    const writes = recorder.writes.slice(before);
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
      path: crdsPath,
      query: { labelSelector: `${ownerLabel}=${namespace}` },
    });
    await rm(folder, { recursive: true, force: true });
  }

  /** When Helm is killed, Belay has to finish by itself. When Belay is killed, the command is run again. */
  async #runInterrupted(args: readonly string[], interruption: PlannedInterruption): Promise<Exit> {
    const first = interruption.abandoned ? [...args, '--set=abandoned=true'] : args;
    const { exit, wasHit } = await this.#options.commands.run(() =>
      interrupt(this.#start(first), this.#options.recorder, interruption),
    );
    if (!wasHit && exit.status === 0) throw new Error('the run ended before it could be interrupted');
    // The rerun does not count against the limit, since it mostly waits for the Lease to expire.
    return wasHit && interruption.victim === 'belay' ? this.#start(args).ended : exit;
  }

  #run(args: readonly string[]): Promise<Exit> {
    return this.#options.commands.run(() => this.#start(args).ended);
  }

  #start(args: readonly string[]): Running {
    const { command, folder, env, recorder } = this.#options;
    return startCommand([...command, 'app', ...args], {
      cwd: join(folder, 'inputs'),
      // Helm is short-lived, and collecting its garbage is a quarter of its work.
      env: { ...env, KUBECONFIG: recorder.kubeconfig, GOGC: '800' },
      timeout: commandTimeout,
    });
  }

  /** Each edition takes the place of the last, as in a working copy. */
  async #writeInputs(operation: Operation, fault?: DryRunFault): Promise<readonly string[]> {
    const { scenario, namespace, folder } = this.#options;
    const { tree, args } = inputsOf(scenario, { operation, namespace, fault });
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
