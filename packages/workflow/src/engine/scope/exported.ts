import type { Artifact } from '../../spec/schema.ts';
import type { Outputs, ParameterValue } from '../../status/types.ts';
import { artifactValue } from './artifacts.ts';

/** `status.outputs`: the outputs that have a `globalName`, by that name. */
export class ExportedOutputs {
  readonly #parameters: Map<string, ParameterValue>;
  readonly #artifacts: Map<string, Artifact>;

  constructor({ parameters = [], artifacts = [] }: Outputs = {}) {
    this.#parameters = new Map(parameters.map(({ name, value = '' }) => [name, { name, value }]));
    this.#artifacts = new Map(artifacts.map((artifact) => [artifact.name, artifact]));
  }

  add({ parameters = [], artifacts = [] }: Outputs = {}): void {
    for (const { globalName: name, value } of parameters)
      if (name && value !== undefined) this.#parameters.set(name, { name, value });
    for (const { globalName: name, path: _path, ...artifact } of artifacts)
      if (name) this.#artifacts.set(name, { ...artifact, name });
  }

  /** Of a variable that begins with `workflow.outputs.`. */
  value(variable: string): string | undefined {
    const [, kind, name = ''] = /^workflow\.outputs\.(parameters|artifacts)\.(.*)$/.exec(variable) ?? [];
    return kind === 'artifacts'
      ? artifactValue(this.#artifacts.get(name))
      : this.#parameters.get(name)?.value;
  }

  variables(): string[] {
    return [
      ...[...this.#parameters.keys()].map((name) => `workflow.outputs.parameters.${name}`),
      ...[...this.#artifacts.keys()].map((name) => `workflow.outputs.artifacts.${name}`),
    ];
  }

  snapshot(): Outputs | undefined {
    const [parameters, artifacts] = [[...this.#parameters.values()], [...this.#artifacts.values()]];
    if (parameters.length + artifacts.length === 0) return undefined;
    return { ...(parameters.length > 0 && { parameters }), ...(artifacts.length > 0 && { artifacts }) };
  }
}
