import * as z from 'zod/mini';
import { map, text } from '../../spec/fields.ts';
import { fillMap } from '../../spec/fill.ts';
import type { TemplateKind, TemplateWith } from '../kind.ts';

/** The runtime owns the schema of `settings`, which it shares with the components of a plan. */
const stepSchema = z.object({ kind: z.literal('helm'), settings: map, cluster: text });

export type HelmStep = z.infer<typeof stepSchema>;

/** A `plugin.helm` template. */
export const helmKind: TemplateKind<TemplateWith<'plugin'>, HelmStep> = {
  label: 'Helm',
  nodeType: 'Plugin',
  hasResult: false,
  outputSources: [],
  builtInOutputs: ['revision', 'status'],
  stepSchema,

  check(field, { plugin }) {
    const names = Object.keys(plugin);
    if (names.length === 0) field.at('plugin').error("names no plugin. Give it 'helm' and its settings.");
    for (const name of names) if (name !== 'helm') field.at('plugin', name).refuse(`the plugin '${name}'`);
    field.at('plugin', 'helm').checkTags(plugin.helm);
  },

  stepOf: ({ plugin }, { fill }) => ({ kind: 'helm', settings: fillMap(plugin.helm ?? {}, fill) }),

  draftOf: ({ plugin: { helm } }) =>
    helm && { step: { kind: 'helm', settings: helm }, locate: (field) => ['plugin', 'helm', ...field] },
};
