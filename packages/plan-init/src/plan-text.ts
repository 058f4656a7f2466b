// The text of the plan's file.
import { idOf } from '@belay/plan-components';
import { Document, isMap, isScalar, isSeq, visit } from 'yaml';
import { keyOf, type ChartSource, type ComponentDraft, type PlanDraft } from './draft.ts';
import { yamlOptions } from './yaml.ts';

/** A component whose paths are relative to the plan. */
export interface WrittenComponent extends Pick<
  ComponentDraft,
  'name' | 'namespace' | 'settings' | 'needs' | 'todo'
> {
  readonly source: Omit<ChartSource, 'kind'>;
  readonly valuesFile: string | undefined;
}

export function planText(
  { origin, context }: Pick<PlanDraft, 'origin' | 'context'>,
  components: readonly WrittenComponent[],
): string {
  const ids = new Map(components.map((component) => [keyOf(component), idOf(component, components)]));
  const entries = components.map(
    ({ name, namespace, source: { chart, repo, version }, valuesFile, settings, needs, todo }) => ({
      name,
      namespace,
      chart,
      repo,
      version,
      valuesFiles: valuesFile && [valuesFile],
      ...settings,
      helmArgs: settings.helmArgs?.length ? settings.helmArgs : undefined,
      needs: needs?.map((need) => ids.get(keyOf(need))),
      todo: todo.length > 0 ? todo : undefined,
    }),
  );
  const environments = context === undefined ? undefined : { default: { context } };
  const document = new Document(
    { apiVersion: 'belay/v1', kind: 'UpgradePlan', environments, components: entries },
    yamlOptions,
  );
  document.commentBefore = ` Written by belay plan init from ${origin}.`;
  visit(document, {
    Pair(_, { key, value }) {
      if (isScalar(key) && isSeq(value) && ['needs', 'valuesFiles'].includes(String(key.value)))
        value.flow = true;
    },
  });
  for (const [index, { source }] of components.entries()) {
    const entry = document.getIn(['components', index]);
    const key =
      isMap(entry) &&
      entry.items.map((pair) => pair.key).find((found) => isScalar(found) && found.value === 'chart');
    if (isScalar(key) && source.comment) key.commentBefore = ` ${source.comment}`;
  }
  return document.toString({ ...yamlOptions, flowCollectionPadding: false });
}
