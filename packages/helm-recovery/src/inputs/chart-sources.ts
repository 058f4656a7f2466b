import { unpackSubcharts } from './chart-files.ts';
import type { PreparedUpgrade } from './prepare.ts';

/** The chart's files, also those of packed subcharts, and the values: `tpl` makes templates of those too. */
export async function chartSources({ chart, values }: PreparedUpgrade): Promise<Map<string, string>> {
  const files = [...(await unpackSubcharts(await chart.files()))].filter(
    ([path]) => !/(^|\/)crds\/|\.md$/.test(path),
  );
  const given = values.contents.map((content, index) => [`values ${index}`, content] as const);
  return new Map([...files, ...given].map(([path, content]) => [path, content.toString()]));
}

export async function chartMentions(upgrade: PreparedUpgrade, pattern: RegExp): Promise<boolean> {
  return [...(await chartSources(upgrade)).values()].some((text) => pattern.test(text));
}

/** Whether what it renders may depend on the cluster. */
export async function dependsOnCluster(upgrade: PreparedUpgrade): Promise<boolean> {
  return (
    Boolean(upgrade.flags.value('post-renderer')) ||
    chartMentions(upgrade, /\b(lookup|Capabilities|kubeVersion|getHostByName)\b/)
  );
}
