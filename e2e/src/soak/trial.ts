import { listAt, parseJson, sleep, textAt } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import type { Sandbox } from '@belay/sandbox';
import {
  isRunning,
  outputOf,
  startCommand,
  type CommandLine,
  type Environment,
  type Running,
} from '../harness/command.ts';
import { claimUids, wrongObjects } from './chart.ts';
import type { Fault } from './faults.ts';
import { killApiServer, killCommand, killHelmUnder } from './strike.ts';

export const tools = ['belay', 'helm'] as const;
export type Tool = (typeof tools)[number];

export interface Ground {
  readonly sandbox: Sandbox;
  readonly client: KubeClient;
  readonly chart: string;
  /** Chooses the Helm. */
  readonly env: Environment;
  /** The path of Belay's program. */
  readonly launcher: string;
}

export interface Outcome {
  readonly fault: Fault;
  readonly tool: Tool;
  /** Whether the fault left a revision unfinished, rather than coming before or after Helm's writes. */
  readonly cutShort: boolean;
  readonly reran: boolean;
  /** Empty when the release came out right. */
  readonly problems: readonly string[];
}

const mostTries = 30;
/** Only catches a hang. */
const longestRun = 300_000;

/** One tool's release under one fault. */
export class Trial {
  readonly #ground: Ground;
  readonly #fault: Fault;
  readonly #tool: Tool;
  readonly #release: string;
  #edition = 0;
  #claims: readonly string[] = [];

  constructor(ground: Ground, fault: Fault, tool: Tool) {
    this.#ground = ground;
    this.#fault = fault;
    this.#tool = tool;
    this.#release = `${tool}-${fault.index}`;
  }

  /** Upgrades again and again until the fault lands, and gives the upgrade that it landed in. */
  async interrupt(): Promise<Running> {
    this.#edition++;
    await outputOf(this.#start('helm'));
    for (let tries = 0; tries < mostTries; tries++) {
      const delay = this.#fault.moment * (await this.#timeHealthyUpgrade());
      this.#claims = await claimUids(this.#ground.client, this.#release);
      this.#edition++;
      const upgrade = this.#start(this.#tool);
      await this.#untilSpanBegins(upgrade);
      if (await this.#strike(upgrade, delay)) return upgrade;
      await outputOf(upgrade);
    }
    throw new Error(`fault ${this.#fault.index} missed ${mostTries} upgrades in a row`);
  }

  /** Runs the same command once more if it failed, as a pipeline would, and looks at what came of it. */
  async conclude(interrupted: Running): Promise<Outcome> {
    const { client } = this.#ground;
    const first = await interrupted.ended;
    const claims = new Set([...this.#claims, ...(await claimUids(client, this.#release))]);
    const reran = first.status !== 0;
    const last = reran ? await this.#start(this.#tool).ended : first;

    const statuses = await this.#statuses();
    const problems = await wrongObjects(client, this.#release, this.#edition);
    for (const uid of await claimUids(client, this.#release)) claims.delete(uid);
    if (claims.size > 0) problems.unshift(`${claims.size} claims were lost`);
    if (statuses.at(-1) !== 'deployed') problems.unshift(`it is ${statuses.at(-1)}`);
    if (last.status !== 0) problems.unshift(`exit status ${last.status}: ${last.stderr.trim()}`);
    const cutShort = statuses.some((status) => status !== 'deployed' && status !== 'superseded');
    return { fault: this.#fault, tool: this.#tool, cutShort, reran, problems };
  }

  /** The moment is a share of this, so that it means the same on any machine and under any load. */
  async #timeHealthyUpgrade(): Promise<number> {
    this.#edition++;
    // Belay's Helm lives as long as a plain one.
    const upgrade = this.#start(this.#fault.victim === 'helm' ? 'helm' : this.#tool);
    await this.#untilSpanBegins(upgrade);
    const startedAt = performance.now();
    await outputOf(upgrade);
    return performance.now() - startedAt;
  }

  async #untilSpanBegins({ child }: Running): Promise<void> {
    if (this.#fault.span === 'command') return;
    const { client } = this.#ground;
    // Until a fault lands, each edition is one revision.
    const name = `sh.helm.release.v1.${this.#release}.v${this.#edition}`;
    const record = {
      resource: await client.discovery.resolveKind('v1', 'Secret'),
      namespace: client.namespace,
      name,
    };
    while (isRunning(child) && (await client.find(record)) === undefined) await sleep(10);
  }

  async #strike(upgrade: Running, delay: number): Promise<boolean> {
    const { victim } = this.#fault;
    if (victim === 'helm' && this.#tool === 'belay') return killHelmUnder(upgrade, delay);
    await sleep(delay);
    return victim === 'api-server'
      ? killApiServer(upgrade, this.#ground.sandbox, this.#fault)
      : killCommand(upgrade);
  }

  #start(tool: Tool): Running {
    const { launcher, chart } = this.#ground;
    const command: CommandLine =
      tool === 'helm' ? ['helm', 'upgrade', '--install'] : [process.execPath, launcher, 'upgrade'];
    return this.#run([...command, this.#release, chart, `--set=edition=${this.#edition}`]);
  }

  async #statuses(): Promise<(string | undefined)[]> {
    const history = parseJson(await outputOf(this.#run(['helm', 'history', this.#release, '--output=json'])));
    return listAt(history).map((revision) => textAt(revision, 'status'));
  }

  #run(command: CommandLine): Running {
    const { env, sandbox } = this.#ground;
    const running = startCommand(command, { env: { ...env, KUBECONFIG: sandbox.kubeconfig } });
    const timer = setTimeout(() => running.child.kill('SIGKILL'), longestRun).unref();
    running.child.once('exit', () => clearTimeout(timer));
    return running;
  }
}
