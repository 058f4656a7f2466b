import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { JsonObject } from '@belay/core';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { formatFlag, HelmFlags, readHelmArgs, type Flag } from '../helm/arguments.ts';
import { flagRules } from '../helm/flags.ts';
import type { Helm } from '../helm/program.ts';
import { ignoredFlags } from '../helm/translate.ts';
import type { HelmVersion } from '../helm/version.ts';
import { releaseIn, type ReleaseId } from '../records/history.ts';
import type { ReleaseRecord } from '../records/revision.ts';
import { redactFor } from '../redaction/redact.ts';
import { pinChart, type PinnedChart } from './chart.ts';
import type { Credentials } from './download.ts';
import type { SharedInputs } from './shared-inputs.ts';
import { PinnedValues, type GivenValues } from './values.ts';

export interface UpgradeRequest {
  readonly name: string;
  /** Default: the cluster's. */
  readonly namespace?: string | undefined;
  /** Anything that Helm takes: a folder, an archive, `repo/name`, a URL or `oci://`. */
  readonly chart: string;
  /** Paths, URLs, or what has been read already. */
  readonly valuesFiles?: readonly (string | GivenValues)[] | undefined;
  /** Objects or YAML texts. They override `valuesFiles`, `helmArgs` override them, and they reach no command line. */
  readonly values?: readonly (JsonObject | string)[] | undefined;
  /** Flags of `helm upgrade`, for either major version. Those that choose the cluster go to `HelmCluster.open`. */
  readonly helmArgs?: readonly string[] | undefined;
  /** For `--repo` or an `oci://` chart. They never reach a command line. */
  readonly credentials?: Credentials | undefined;
  /** What relative paths start from. Default: the working folder. */
  readonly folder?: string | undefined;
  /** Where to get the chart and the values files, if other upgrades must get the same. */
  readonly shared?: SharedInputs | undefined;
}

type Parts = Pick<PreparedUpgrade, 'release' | 'cluster' | 'helm' | 'version' | 'flags' | 'chart' | 'values'>;

/** An upgrade with every input read and the chart's version pinned. It lasts until its cluster is closed. */
export class PreparedUpgrade {
  readonly release: ReleaseId;
  /** Flags that will have no effect, and why. */
  readonly warnings: readonly string[];
  /** @internal */ readonly cluster: HelmCluster;
  /** @internal */ readonly helm: Helm;
  /** @internal */ readonly version: HelmVersion;
  /** @internal */ readonly flags: HelmFlags;
  /** @internal */ readonly chart: PinnedChart;
  /** @internal */ readonly values: PinnedValues;

  /** @internal */
  constructor(parts: Parts) {
    ({ release: this.release, cluster: this.cluster, helm: this.helm, version: this.version } = parts);
    ({ flags: this.flags, chart: this.chart, values: this.values } = parts);
    this.warnings = ignoredFlags(this.flags, this.version.major);
  }

  /** Whether it sets or resets any value. If not, Helm keeps those of the deployed release. */
  get givesValues(): boolean {
    return this.values.args.length > 0 || this.flags.isOn('reset-values');
  }

  /** Its files, inline values and flags, as Helm merges them. */
  givenValues(): Promise<JsonObject> {
    return this.values.merged();
  }

  /** @internal Whether `helm upgrade` would start from the values of the release. It does when none are given. */
  async reusesValues(): Promise<boolean> {
    const { flags, values } = this;
    if (flags.isOn('reset-values')) return false;
    if (flags.isOn('reuse-values') || flags.isOn('reset-then-reuse-values')) return true;
    return values.args.length === 0 || Object.keys(await values.merged()).length === 0;
  }

  /** @internal The chart's files, also those of packed subcharts, and the values: `tpl` makes templates of those too. */
  async sources(): Promise<Map<string, string>> {
    const given = this.values.contents.map((content, index) => [`values ${index}`, String(content)] as const);
    return new Map([...(await this.chart.sources()), ...given]);
  }

  /** @internal Whether any of those sources matches. */
  async mentions(pattern: RegExp): Promise<boolean> {
    return [...(await this.sources()).values()].some((text) => pattern.test(text));
  }

  /** @internal Whether the chart's output may depend on the cluster's state. */
  async dependsOnCluster(): Promise<boolean> {
    if (this.flags.value('post-renderer')) return true;
    return this.mentions(/\b(lookup|Capabilities|kubeVersion|getHostByName)\b/);
  }

  /** The same upgrade with these values, by value path, overridden. `stored` are the deployed release's values. */
  async overriding(
    texts: ReadonlyMap<string, string>,
    stored: JsonObject | undefined,
  ): Promise<PreparedUpgrade> {
    if (texts.size === 0) return this;
    const base = stored && (await this.reusesValues()) ? stored : undefined;
    return this.#with({ values: await this.values.overriding(texts, base) });
  }

  /** The same chart and flags, with exactly these values. */
  async withValues(values: JsonObject): Promise<PreparedUpgrade> {
    const others = this.flags.all.filter(({ name }) => flagRules.get(name)?.use !== 'reuse');
    const flags = new HelmFlags([...others, { name: 'reset-values', value: 'true' }]);
    return this.#with({ flags, values: await this.values.replacedBy(values) });
  }

  #with(parts: Partial<Parts>): PreparedUpgrade {
    const { release, cluster, helm, version, flags, chart, values } = this;
    return new PreparedUpgrade({ release, cluster, helm, version, flags, chart, values, ...parts });
  }

  /** @internal Helm's output without the values of this upgrade or of these records, and with the user's names for the inputs. */
  redact(text: string, records: readonly (ReleaseRecord | undefined)[]): string {
    const named = this.values.withSourceNames(text).replaceAll(this.chart.path, this.chart.name);
    return redactFor(named, this.release, records, this.values.texts);
  }

  /** @internal A digest of all that decides what is rendered. Undefined with a post-renderer, whose output may vary. */
  async digest(kubernetesVersion: string): Promise<string | undefined> {
    if (this.flags.value('post-renderer')) return undefined;
    const flags = this.flags.for('render', 'upgrade', 'reuse').map(formatFlag);
    const hash = createHash('sha256');
    const files = [...(await this.chart.files())].toSorted(([a], [b]) => (a < b ? -1 : 1));
    for (const part of [kubernetesVersion, ...flags, ...this.values.contents, ...files.flat()])
      hash.update(`${Buffer.byteLength(part)}:`).update(part);
    return hash.digest('hex').slice(0, 40);
  }
}

/** Reads every input once. It sends nothing to the cluster, and rejects on any input that is missing. */
export async function prepareUpgrade(
  cluster: HelmCluster,
  request: UpgradeRequest,
  { signal }: { readonly signal?: AbortSignal | undefined } = {},
): Promise<PreparedUpgrade> {
  const { folder = process.cwd(), valuesFiles = [], values: inline = [], shared } = request;
  const { chart, credentials } = request;
  const release = releaseIn(cluster, request.name, request.namespace);
  const flags = new HelmFlags(
    readHelmArgs(request.helmArgs ?? []).all.map((flag) => withAbsolutePath(folder, flag)),
  );
  const helm = await cluster.helm();
  const context = { helm, flags, folder, signal, scratch: await helm.scratch() };
  const pin = async (): Promise<Pick<PreparedUpgrade, 'values' | 'chart'>> => ({
    values: await PinnedValues.pin(context, valuesFiles, inline, shared),
    chart: await (shared?.chart(context, chart, credentials) ?? pinChart(context, chart, credentials)),
  });
  const pinning = pin();
  // A missing Helm is the cause of whatever else went wrong, so it is reported first.
  pinning.catch(() => {});
  const version = await helm.version;
  return new PreparedUpgrade({ release, cluster, helm, flags, version, ...(await pinning) });
}

function withAbsolutePath(folder: string, { name, value }: Flag): Flag {
  const takesPath = flagRules.get(name)?.takes === 'path' && value !== '';
  const isPath = name === 'post-renderer' ? value.includes('/') : takesPath;
  return { name, value: isPath ? resolve(folder, value) : value };
}
