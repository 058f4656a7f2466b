import type { PreparedUpgrade } from './prepare.ts';

/** The chart's files, also those of packed subcharts, and the values: `tpl` makes templates of those too. */
export async function chartSources({ chart, values }: PreparedUpgrade): Promise<Map<string, string>> {
  const given = values.contents.map((content, index) => [`values ${index}`, content.toString()] as const);
  return new Map([...(await chart.sources()), ...given]);
}

export async function chartMentions(upgrade: PreparedUpgrade, pattern: RegExp): Promise<boolean> {
  return [...(await chartSources(upgrade)).values()].some((text) => pattern.test(text));
}

/** Whether the chart's output may depend on the cluster's state. */
export async function dependsOnCluster(upgrade: PreparedUpgrade): Promise<boolean> {
  if (upgrade.flags.value('post-renderer')) return true;
  return chartMentions(upgrade, /\b(lookup|Capabilities|kubeVersion|getHostByName)\b/);
}
