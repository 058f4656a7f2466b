import { BelayError } from '@belay/core';
import { loadAccess } from '@belay/kube';
import type { StepCluster } from '@belay/runner';
import {
  clusterAnnotation,
  clusterNamedBy,
  inCluster,
  templatesInUse,
  templatesOf,
  type Workflow,
} from '@belay/workflow';
import { clusterAt, type Cluster } from '../cluster.ts';
import { helmForSteps } from '../helm/for-steps.ts';
import type { Terminal } from '../terminal.ts';
import type { UsedContext } from './state.ts';

export type OpenContext = Pick<Cluster, 'access' | 'server'> & StepCluster & AsyncDisposable;

/** The clusters that a run's steps name with `belay/cluster`: contexts of the kubeconfig that the run itself uses. */
export class Contexts implements AsyncDisposable {
  readonly #kubeconfig: string | undefined;
  readonly #terminal: Terminal;
  readonly #opened = new Map<string, Promise<OpenContext>>();

  constructor({ kubeconfig }: Pick<Cluster, 'kubeconfig'>, terminal: Terminal) {
    this.#kubeconfig = kubeconfig;
    this.#terminal = terminal;
  }

  /** Each context is opened once, and nothing is sent to it yet. Rejects if the kubeconfig lacks it. */
  open(name: string): Promise<OpenContext> {
    const opening = this.#opened.get(name) ?? this.#open(name);
    this.#opened.set(name, opening);
    return opening;
  }

  async locate(name: string): Promise<UsedContext> {
    const { server, access } = await this.open(name);
    return { name, server, namespace: access.namespace };
  }

  /** Rejects unless the kubeconfig has each context that the workflow names without a tag. */
  async expectNamedIn({ spec, imported }: Workflow): Promise<void> {
    for (const template of templatesOf({ spec: { templates: [...templatesInUse(spec)] }, imported })) {
      const name = clusterNamedBy(template)?.trim();
      if (name === undefined || name.includes('{{')) continue;
      await this.open(name).catch((error: unknown) => {
        const where = template.name ? `template '${template.name}'` : 'an inline template';
        const refusal = BelayError.from(error);
        throw refusal.object === undefined ? refusal.about(`${clusterAnnotation} of ${where}`) : refusal;
      });
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const opening of this.#opened.values())
      await (await opening.catch(() => undefined))?.[Symbol.asyncDispose]();
  }

  async #open(name: string): Promise<OpenContext> {
    // An empty name would select the current context.
    if (name === '') throw new BelayError('InvalidWorkflow', `${clusterAnnotation} is empty`);
    const kubeconfig = this.#kubeconfig;
    const access = await loadAccess({ kubeconfig, context: name, ignoresPod: true });
    const cluster = clusterAt(access, kubeconfig, (warning) =>
      this.#terminal.warning(inCluster(name, warning)),
    );
    const helm = helmForSteps(cluster);
    return {
      ...cluster,
      helm: helm.open,
      async [Symbol.asyncDispose]() {
        await helm[Symbol.asyncDispose]();
        await cluster[Symbol.asyncDispose]();
      },
    };
  }
}
