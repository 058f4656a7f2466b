import { entriesOf, isJsonObject, type FieldPath, type Json } from '@belay/core';
import type { Template } from '../spec/schema.ts';
import type { Findings } from './findings.ts';
import { checkTags, isPending, type Vocabulary } from './vocabulary.ts';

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

  const visit = (value: Json | undefined, at: FieldPath): void => {
    if (typeof value === 'string') checkTags(findings, at, value, vocabulary);
    if (Array.isArray(value)) value.forEach((item, index) => visit(item, [...at, index]));
    for (const [key, item] of isJsonObject(value) ? entriesOf(value) : []) {
      if (isPending(key)) findings.error([...at, key], 'a tag is not filled in a key. Write the key out.');
      visit(item, [...at, key]);
    }
  };
  visit(plugin.helm, [...path, 'helm']);
}
