import { BelayError, unknownValue } from '@belay/core';
import { Scope, type Authored } from '@belay/expressions';
import { fixedGlobals } from '../../spec/fixed-globals.ts';
import type { Parameter, Parameters, Workflow } from '../../spec/schema.ts';
import type { WorkflowPhase } from '../../status/types.ts';
import type { ExportedOutputs } from './exported.ts';
import { sourceOf } from './parameters.ts';

/** `workflow.status` and `workflow.failures`, for hooks and the exit handler. */
export interface EntrypointResult {
  readonly phase: WorkflowPhase;
  readonly failures: string;
}

const labelValue = /^([a-z\d]([-\w.]{0,61}[a-z\d])?)?$/i;

/** The current values of the `workflow.*` variables. */
export class Globals {
  readonly scope: Scope;
  /** What `workflowMetadata` adds to the Workflow. */
  readonly added: Record<'labels' | 'annotations', Record<string, string>> = { labels: {}, annotations: {} };
  result: EntrypointResult | undefined;
  readonly #workflow: Workflow;
  readonly #clock: { startedAt(): number };
  #parameters: readonly Parameter[];
  #cached: ReadonlyMap<string, string | Authored> | undefined;

  constructor(workflow: Workflow, exported: ExportedOutputs, clock: { now(): number; startedAt(): number }) {
    this.#workflow = workflow;
    this.#clock = clock;
    this.#parameters = workflow.spec.arguments?.parameters ?? [];
    const lookUp = (name: string): string | Authored | undefined => {
      if (workflow.isDryRun && /^workflow\.(duration|creationTimestamp)/.test(name))
        return unknownValue(name);
      if (name === 'workflow.status') return this.result?.phase ?? 'Running';
      if (name === 'workflow.failures') return this.result?.failures;
      if (name === 'workflow.duration') return ((clock.now() - clock.startedAt()) / 1000).toFixed(6);
      return name.startsWith('workflow.outputs.') ? exported.value(name) : this.#fixed.get(name);
    };
    const names = (): string[] => [
      ...this.#fixed.keys(),
      ...['status', 'failures', 'duration'].map((name) => `workflow.${name}`),
      ...exported.variables(),
    ];
    this.scope = new Scope(Object.assign(lookUp, { names }), {
      now: () => clock.now(),
      seed: workflow.metadata.uid ?? '',
      isDryRun: workflow.isDryRun,
      onComputed: workflow.onComputed,
    });
  }

  get startedAt(): number {
    return this.#clock.startedAt();
  }

  /** The workflow's parameters as the arguments of a call. Each is a tag, so a random value is the same by either name. */
  get arguments(): Parameters {
    const parameters = this.#parameters.map(({ name }) => ({
      name,
      value: `{{workflow.parameters.${name}}}`,
    }));
    return { ...this.#workflow.spec.arguments, parameters };
  }

  /** A scope that has cached nothing yet. */
  fresh(): Scope {
    return this.scope.with(() => undefined);
  }

  setParameter(resolved: Parameter): void {
    this.#parameters = this.#parameters.map((parameter) =>
      parameter.name === resolved.name ? resolved : parameter,
    );
    this.#cached = undefined;
  }

  /** Throws if a label would be invalid, since the Workflow could then not be stored. */
  addMetadata(): void {
    const { workflowMetadata: { labels = {}, annotations = {}, labelsFrom = {} } = {} } = this.#workflow.spec;
    const addLabel = (key: string, value: string): void => {
      if (!labelValue.test(value)) {
        throw new BelayError('InvalidWorkflow', `invalid label value '${value}' for label '${key}'`, {
          remedy: "Use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end.",
        });
      }
      this.added.labels[key] = value;
    };
    for (const [key, text] of Object.entries(labels)) addLabel(key, this.fresh().fill(text));
    for (const [key, text] of Object.entries(annotations))
      this.added.annotations[key] = this.fresh().fill(text);
    this.#cached = undefined;
    for (const [key, { expression }] of Object.entries(labelsFrom))
      addLabel(key, this.fresh().evaluate(expression));
    this.#cached = undefined;
  }

  get #fixed(): ReadonlyMap<string, string | Authored> {
    if (this.#cached) return this.#cached;
    const { metadata, spec } = this.#workflow;
    const merged = {
      labels: { ...metadata.labels, ...this.added.labels },
      annotations: { ...metadata.annotations, ...this.added.annotations },
    };
    const fixed = fixedGlobals({
      metadata: { ...metadata, ...merged },
      spec: { ...spec, arguments: { parameters: [...this.#parameters] } },
    });
    for (const parameter of this.#parameters)
      fixed.set(
        `workflow.parameters.${parameter.name}`,
        sourceOf(parameter, { seed: `${metadata.uid}/${parameter.name}` }) ?? '',
      );
    return (this.#cached = fixed);
  }
}
