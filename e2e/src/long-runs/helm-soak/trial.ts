import { listAt, parseJson, sleep, textAt, type Json } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { Sandbox } from '@belay/sandbox';
import {
  isRunning,
  outputOf,
  startCommand,
  type CommandLine,
  type Environment,
  type Running,
} from '../../harness/command.ts';
import { claimUids, wrongMarkers, wrongObjects } from './chart.ts';
import type { Fault } from './faults.ts';
import { killApiServer, killCommand, killHelmUnder } from './kill.ts';

export const tools = ['belay', 'helm'] as const;
export type Tool = (typeof tools)[number];

export interface TrialEnvironment {
  readonly sandbox: Sandbox;
  readonly client: KubeClient;
  readonly chart: string;
  /** Chooses the Helm. */
  readonly env: Environment;
  /** The path of Belay's program. */
  readonly launcher: string;
}

export interface TrialOutcome {
  readonly fault: Fault;
  readonly tool: Tool;
  /** Whether the fault left a revision unfinished, rather than coming before or after Helm's writes. */
  readonly leftUnfinished: boolean;
  readonly reran: boolean;
  /** Empty when the release came out right. */
  readonly problems: readonly string[];
}

const maxTries = 30;
/** Only catches a hang. */
const commandTimeout = 300_000;

/** One tool's release under one fault. */
export class Trial {
  readonly #environment: TrialEnvironment;
  readonly #fault: Fault;
  readonly #tool: Tool;
  #installs = 0;
  #edition = 0;
  #claims: readonly string[] = [];

  constructor(environment: TrialEnvironment, fault: Fault, tool: Tool) {
    this.#environment = environment;
    this.#fault = fault;
    this.#tool = tool;
  }

  /** Installs or upgrades repeatedly until the fault hits a running command, and gives that command. */
  async interrupt(): Promise<Running> {
    if (this.#fault.operation === 'upgrade') {
      this.#advance();
      await outputOf(this.#start('helm'));
    }
    for (let tries = 0; tries < maxTries; tries++) {
      // A miss means that the command was over sooner than the healthy one, so the next try aims earlier.
      const delay = this.#fault.moment * 0.9 ** tries * (await this.#timeHealthyRun());
      this.#advance();
      this.#claims = await claimUids(this.#environment.client, this.#release);
      const command = this.#start(this.#tool);
      await this.#untilSpanBegins(command);
      if (await this.#injectFault(command, delay)) return command;
      await outputOf(command);
    }
    throw new Error(`fault ${this.#fault.index} missed ${maxTries} commands in a row`);
  }

  /** Runs the same command once more if it failed, as a pipeline would, and checks the release. */
  async rerunAndCheck(interrupted: Running): Promise<TrialOutcome> {
    const { client } = this.#environment;
    const first = await interrupted.ended;
    const claims = new Set([...this.#claims, ...(await claimUids(client, this.#release))]);
    const reran = first.status !== 0;
    const last = reran ? await this.#start(this.#tool).ended : first;

    const history = await this.#history();
    const statuses = history.map((revision) => textAt(revision, 'status'));
    // A command that is killed after its install is complete leaves an upgrade for the rerun.
    const wasInstalled = history
      .slice(0, -1)
      .some((revision) => textAt(revision, 'description') === 'Install complete');
    const upgraded = this.#fault.operation === 'upgrade' || (reran && wasInstalled);
    const problems = [
      ...(await wrongObjects(client, this.#release, this.#edition)),
      ...(await wrongMarkers(client, this.#release, { upgraded })),
    ];
    for (const uid of await claimUids(client, this.#release)) claims.delete(uid);
    if (claims.size > 0) problems.unshift(`${claims.size} claims were lost`);
    if (statuses.at(-1) !== 'deployed') problems.unshift(`it is ${statuses.at(-1) ?? 'not there'}`);
    if (last.status !== 0) problems.unshift(`exit status ${last.status}: ${last.stderr.trim()}`);
    const leftUnfinished = statuses.some((status) => status !== 'deployed' && status !== 'superseded');
    return { fault: this.#fault, tool: this.#tool, leftUnfinished, reran, problems };
  }

  get #release(): string {
    return `${this.#tool}-${this.#fault.index}-${this.#installs}`;
  }

  /** Moves on to the next edition, or for an install to the first edition of a new release. */
  #advance(): void {
    if (this.#fault.operation === 'install') {
      this.#installs++;
      this.#edition = 1;
    } else this.#edition++;
  }

  /** A fault's moment is a share of this time, so that it means the same on any machine and under any load. */
  async #timeHealthyRun(): Promise<number> {
    this.#advance();
    // Belay's Helm lives about as long as a plain one.
    const command = this.#start(this.#fault.victim === 'helm' ? 'helm' : this.#tool);
    await this.#untilSpanBegins(command);
    const startedAt = performance.now();
    await outputOf(command);
    return performance.now() - startedAt;
  }

  async #untilSpanBegins({ child }: Running): Promise<void> {
    if (this.#fault.span === 'command') return;
    const { client } = this.#environment;
    // Until a fault hits, each edition is one revision.
    const name = `sh.helm.release.v1.${this.#release}.v${this.#edition}`;
    const record = {
      resource: await client.discovery.resolveKind('v1', 'Secret'),
      namespace: client.namespace,
      name,
    };
    while (isRunning(child) && (await client.find(record)) === undefined) await sleep(10);
  }

  async #injectFault(command: Running, delay: number): Promise<boolean> {
    const { victim } = this.#fault;
    if (victim === 'helm' && this.#tool === 'belay') return killHelmUnder(command, delay);
    await sleep(delay);
    return victim === 'api-server'
      ? killApiServer(command, this.#environment.sandbox, this.#fault)
      : killCommand(command);
  }

  #start(tool: Tool): Running {
    const { launcher, chart } = this.#environment;
    const command: CommandLine =
      tool === 'helm' ? ['helm', 'upgrade', '--install'] : [process.execPath, launcher, 'upgrade'];
    return this.#run([...command, this.#release, chart, `--set=edition=${this.#edition}`]);
  }

  async #history(): Promise<readonly Json[]> {
    const history = this.#run(['helm', 'history', this.#release, '--output=json']);
    if ((await history.ended).stderr.includes('release: not found')) return [];
    return listAt(parseJson(await outputOf(history)));
  }

  #run(command: CommandLine): Running {
    const { env, sandbox } = this.#environment;
    return startCommand(command, {
      env: { ...env, KUBECONFIG: sandbox.kubeconfig },
      timeout: commandTimeout,
    });
  }
}
