import type { JsonObject } from '@belay/core';
import { fillMap } from '../../spec/fill.ts';
import type { Template } from '../../spec/schema.ts';
import type { TemplateKind } from '../kind.ts';

export interface ContainerStep {
  readonly kind: 'container';
  readonly container: JsonObject;
  /** The source of a `script` template. */
  readonly source: string | undefined;
  /** Whether anything uses the container's standard output. */
  readonly result: boolean;
  /** Whether later steps start as soon as the container is ready. */
  readonly daemon?: boolean | undefined;
  /** The output parameters that are read from files. */
  readonly files: readonly {
    readonly name: string;
    readonly path: string;
    readonly default: string | undefined;
  }[];
}

/** Both `container` and `script` templates. */
export const containerKind: TemplateKind<Template, ContainerStep> = {
  label: 'container',
  nodeType: 'Pod',
  hasResult: true,
  outputSources: ['path'],
  stepSchema: undefined,

  check(field, template) {
    const key = template.container ? 'container' : 'script';
    field.at(key).checkTags(template[key]);
    if (!template[key]?.image && !template.podSpecPatch) field.at(key, 'image').error('is required');
    for (const [at, { path }] of field.at('inputs', 'artifacts').items(template.inputs?.artifacts))
      if (!path) at.at('path').error('is required');
  },

  stepOf(template, { fill, resultIsUsed = false }) {
    const { source, ...container } = { source: undefined, ...template.container, ...template.script };
    const files = (template.outputs?.parameters ?? []).flatMap(({ name, valueFrom }) =>
      valueFrom?.path
        ? { name, path: fill(valueFrom.path), default: valueFrom.default && fill(valueFrom.default) }
        : [],
    );
    return {
      kind: 'container',
      container: fillMap(container, fill),
      source: template.script && fill(source ?? ''),
      result: resultIsUsed && !template.daemon,
      files: template.daemon ? [] : files,
      ...(template.daemon && { daemon: true }),
    };
  },
};
