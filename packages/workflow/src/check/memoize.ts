import { parseDuration, problemsOf } from '@belay/core';
import { strategyOf } from '../artifacts/garbage.ts';
import { isDaemon } from '../spec/pod.ts';
import type { Template } from '../spec/schema.ts';
import { readCacheKey } from '../spec/settings.ts';
import type { CheckContext } from './context.ts';
import type { Field } from './field.ts';
import { hasTags } from './tags.ts';

export function checkMemoize(context: CheckContext, field: Field, template: Template): void {
  if (template.memoize === undefined) return;
  const { key, cache, maxAge } = template.memoize;
  field.checkTags({ key, cache });
  field.at('maxAge').checkText(maxAge, parseDuration);
  if (isDaemon(template)) field.error('is not valid for a daemon');
  if (template.outputs?.artifacts?.some((artifact) => strategyOf(artifact, context.artifactGC)))
    field.warning('stores nothing, since artifactGC deletes an output. Give that the strategy Never.');
  // Argo too ends such a node as an Error, but runs a workflow that never gets to it.
  for (const { message } of hasTags(key) ? [] : problemsOf([], () => readCacheKey(key)))
    field.at('key')[context.alwaysRun.has(template) ? 'error' : 'warning'](message);
}
