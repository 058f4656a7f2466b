import * as z from 'zod/mini';
import { checkAllTags } from '../../check/tags.ts';
import { map } from '../../spec/fields.ts';
import { fillMap } from '../../spec/fill.ts';
import type { TemplateKind, TemplateWith } from '../kind.ts';

/** The runtime owns the schema of `settings`, which it shares with the components of a plan. */
const stepSchema = z.object({ kind: z.literal('helm'), settings: map });

export type HelmStep = z.infer<typeof stepSchema>;

/** A `plugin.helm` template. */
export const helmKind: TemplateKind<TemplateWith<'plugin'>, HelmStep> = {
  label: 'Helm',
  nodeType: 'Plugin',
  hasResult: false,
  outputSources: [],
  builtInOutputs: ['revision', 'status'],
  stepSchema,

  check(problems, path, { plugin }, known) {
    const at = [...path, 'plugin'];
    const names = Object.keys(plugin);
    if (names.length === 0) problems.error(at, "names no plugin. Give it 'helm' and its settings.");
    for (const name of names) if (name !== 'helm') problems.refuse([...at, name], `the plugin '${name}'`);
    checkAllTags(problems, [...at, 'helm'], plugin.helm, known);
  },

  stepOf: ({ plugin }, { fill }) => ({ kind: 'helm', settings: fillMap(plugin.helm ?? {}, fill) }),

  draftOf: ({ plugin: { helm } }) =>
    helm && { step: { kind: 'helm', settings: helm }, locate: (field) => ['plugin', 'helm', ...field] },
};
