import type { FieldPath } from '@belay/core';
import type { Template } from '../spec/schema.ts';
import type { Findings } from './findings.ts';
import { checkAllTags } from './tags.ts';
import type { Vocabulary } from './vocabulary.ts';

/** Checks which plugin a template names, and the tags in its settings. */
export function checkPlugin(
  findings: Findings,
  path: FieldPath,
  plugin: NonNullable<Template['plugin']>,
  vocabulary: Vocabulary,
): void {
  const names = Object.keys(plugin);
  if (names.length === 0) findings.error(path, "names no plugin. Give it 'helm' and its settings.");
  for (const name of names) if (name !== 'helm') findings.refuse([...path, name], `the plugin '${name}'`);
  checkAllTags(findings, [...path, 'helm'], plugin.helm, vocabulary);
}
