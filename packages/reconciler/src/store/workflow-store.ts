import type { KubeObject } from '@belay/core';
import type { Amendment, Store } from '@belay/runner';
import {
  failureIn,
  hasArtifactGC,
  type NodeStatus,
  type Workflow,
  type WorkflowSnapshot,
} from '@belay/workflow';
import { withDefaults } from '../config/defaults.ts';
import { withoutUntrustedTemplates } from '../config/restrictions.ts';
import type { Dependencies } from '../dependencies.ts';
import { recordEnding, type StatusSinks } from '../finalize/ending.ts';
import { StatusTooLarge } from '../finalize/forced-ending.ts';
import { Superseded, type WriteResult } from '../workflow-client.ts';
import { hasMetadataOf, withArtifactGCFinalizer, withSnapshot } from './apply-snapshot.ts';
import { rebase, resolutionOf } from './conflicts.ts';
import { loadWorkflow, type LoadedWorkflow, type TemplatePin } from './load.ts';
import { withEstimate } from './estimates.ts';
import { StatusSize } from './status-size.ts';

const maxDelay = 2000;

/** Keeps the state of a run in its Workflow object. Throws `Superseded` if the run has to start again from there. */
export class WorkflowStore implements Store {
  /** The version that the next write builds on. */
  object: KubeObject;
  readonly #dependencies: Dependencies;
  readonly #sinks: StatusSinks;
  readonly #size: StatusSize;
  #warnings: readonly string[];
  readonly #pin: TemplatePin | undefined;
  readonly #spec: Workflow['spec'];
  /** Whether the spec and these imported templates ask for `artifactGC`. A running workflow may import more. */
  #artifactGC: { readonly imported: Workflow['imported']; readonly isWanted: boolean } | undefined;
  readonly #holds = new Set<Promise<void>>();
  #needsWrite = true;
  #lastWriteTime = 0;

  constructor(
    dependencies: Dependencies,
    { object, workflow, status, warnings, pin }: LoadedWorkflow,
    sinks: StatusSinks,
  ) {
    this.#dependencies = dependencies;
    this.#sinks = sinks;
    this.object = object;
    this.#warnings = warnings;
    this.#pin = pin;
    this.#spec = workflow.spec;
    this.#size = new StatusSize(failureIn(object.metadata.annotations, status) !== undefined);
    this.#size.update(Object.values(status.nodes ?? {}));
  }

  /** Both delays grow with the cost of a write, so that a large workflow does not keep the server busy. */
  get resultDelay(): number {
    return this.#size.nodes < 500 ? 0 : Math.min(this.#size.nodes, maxDelay);
  }

  get progressDelay(): number {
    return Math.min(Math.max(200, 4 * this.#lastWriteTime, this.resultDelay), maxDelay);
  }

  holdEnding(until: Promise<void>): void {
    this.#holds.add(until);
    void until.then(() => this.#holds.delete(until));
  }

  checkSize(changed: readonly NodeStatus[]): void {
    this.#size.update(changed);
    if (this.#size.isOverLimit) throw new StatusTooLarge();
  }

  async save(
    changed: readonly NodeStatus[],
    snapshot: () => WorkflowSnapshot,
    revised: boolean,
  ): Promise<Amendment | undefined> {
    const { client } = this.#sinks;
    this.#needsWrite ||= changed.length > 0 || revised;
    let amendment = client.isStale ? await this.#resolve(await client.read(), snapshot()) : undefined;
    while (amendment === undefined && this.#needsWrite) {
      const [ours, startedAt] = [snapshot(), performance.now()];
      const { isStored, object } = await this.#write(ours);
      if (isStored) {
        this.object = object;
        this.#needsWrite = false;
        this.#lastWriteTime = performance.now() - startedAt;
      } else amendment = await this.#resolve(object, ours);
    }
    return amendment;
  }

  async #write(snapshot: WorkflowSnapshot): Promise<WriteResult> {
    const { status } = snapshot;
    const annotations = { ...snapshot.annotations, ...this.#pin?.annotations };
    const { storedTemplates: imported } = status;
    if (this.#artifactGC === undefined || this.#artifactGC.imported !== imported)
      this.#artifactGC = { imported, isWanted: hasArtifactGC({ spec: this.#spec, imported }) };
    const base = this.#artifactGC.isWanted ? withArtifactGCFinalizer(this.object) : this.object;
    const { estimates } = this.#dependencies;
    const metadata = { ...base.metadata, labels: { ...base.metadata.labels, ...snapshot.labels } };
    const estimated = withEstimate(status, base, estimates.of(metadata));
    const object = withSnapshot(base, { ...snapshot, status: estimated, annotations }, this.#warnings);
    if (status.finishedAt) {
      await Promise.all(this.#holds);
      estimates.learn(metadata, status);
      return recordEnding({ by: 'engine', object, status }, this.#sinks);
    }
    if (this.#pin) await this.#pin.check();
    const result = await this.#sinks.client.replace(object);
    if (result.isStored) this.#sinks.reporter.progressed(status);
    return result;
  }

  /** Takes in a version that the store does not know, which may be its own write if the reply was lost. */
  async #resolve(latest: KubeObject | undefined, ours: WorkflowSnapshot): Promise<Amendment | undefined> {
    const { instanceId, config } = this.#dependencies;
    const base = this.object;
    const resolution = latest && resolutionOf(base, latest, instanceId);
    if (latest === undefined || resolution === 'Reload') throw new Superseded();
    const object = withDefaults(withoutUntrustedTemplates(latest, config()), config().workflowDefaults);
    if (resolution === 'TakeMetadata') {
      this.object = { ...base, metadata: object.metadata };
      this.#needsWrite ||= !hasMetadataOf(object, ours);
      return undefined;
    }
    this.object = object;
    const theirs = await loadWorkflow(object, this.#dependencies, this.#sinks.client.signal);
    if (theirs.workflow === undefined) throw new Superseded();
    const amendment = rebase(base, ours, theirs);
    if (amendment === undefined) throw new Superseded();
    this.#warnings = theirs.warnings;
    this.#needsWrite = true;
    return amendment;
  }
}
