// A dry run may fail only because an earlier component of the plan has yet to run. This recognises those failures.
import { listAt, metadataOf, textAt, valueAt, type JsonObject } from '@belay/core';
import { finalError } from '../helm/failure.ts';
import { renderAsUpgrade, renderingOf } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { removedApiFinder } from '../live/apis.ts';
import { isOwnedBy, liveOutside, type RequestScope } from '../live/objects.ts';
import { describeApi, type ApiKind } from '../manifests/manifest.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import { releaseError, type History } from '../records/history.ts';
import { diffBaseOf } from '../records/lineage.ts';
import type { ReleaseRecord } from '../records/revision.ts';

/** An object that an upgrade would add or change. */
export interface ProvidedObject {
  readonly kind: string;
  readonly name: string;
  /** As `.Capabilities` names them: `GROUP/VERSION/KIND` for a CRD, and `GROUP/VERSION` for an APIService. */
  readonly apis: readonly string[];
}

export function providedBy(object: JsonObject): ProvidedObject {
  const [kind = '', name = ''] = [textAt(object, 'kind'), metadataOf(object).name];
  const group = textAt(object, 'spec', 'group');
  if (kind === 'APIService') return { kind, name, apis: [`${group}/${textAt(object, 'spec', 'version')}`] };
  const versions = kind === 'CustomResourceDefinition' ? listAt(object, 'spec', 'versions') : [];
  const apis = versions
    .filter((version) => valueAt(version, 'served') === true)
    .map((version) => `${group}/${textAt(version, 'name')}/${textAt(object, 'spec', 'names', 'kind')}`);
  return { kind, name, apis };
}

export function provides(all: readonly ProvidedObject[], { apiVersion, kind }: ApiKind): boolean {
  return all.some(({ apis }) => apis.includes(apiVersion) || apis.includes(`${apiVersion}/${kind}`));
}

/** The kinds of the new manifest that Helm did not find, if that is all that it complains of. */
export function missingKinds(error: string): ApiKind[] {
  if (/current release manifest|error validating|error parsing/.test(error)) return [];
  return [...error.matchAll(/no matches for kind "(\w+)" in version "([^"]+)"/g)].map(
    ([, kind = '', apiVersion = '']) => ({ apiVersion, kind }),
  );
}

export interface PendingDependency {
  /** The API or the object that an earlier component has to provide first. */
  readonly awaited: string;
  /** Undefined if it cannot be rendered until then. */
  readonly rendered: ReleaseRecord | undefined;
}

interface FailedDryRun {
  readonly upgrade: PreparedUpgrade;
  readonly history: History;
  readonly scope: RequestScope;
  readonly earlier: readonly ProvidedObject[];
}

/** Undefined unless an earlier component provides what Helm missed. Rejects for what Helm would refuse after that. */
export async function findPendingDependency(
  context: FailedDryRun,
  { stderr }: HelmExit,
): Promise<PendingDependency | undefined> {
  const { upgrade, history, scope, earlier } = context;
  const error = finalError(stderr);
  const missing = missingKinds(error);
  const failedTemplate = /(?:execution error at \(|template: )[^/\s]+\/([^:\s]+):\d/.exec(error)?.[1];
  if (earlier.length === 0 || !missing.every((api) => provides(earlier, api))) return undefined;
  if (missing.length === 0 && failedTemplate === undefined) return undefined;

  const sources = await upgrade.sources();
  const served = await servedApis(scope, [...sources.values()]);
  const render = async (apis: readonly string[]): Promise<ReleaseRecord | HelmExit> => {
    const flags = apis.map((api) => `--api-versions=${api}`);
    return renderingOf(await renderAsUpgrade(upgrade, history, scope.calls, flags));
  };
  const provided = earlier.flatMap(({ apis }) => apis.flatMap((api) => [api.split('/', 2).join('/'), api]));
  const rendered = await render([...served, ...provided]);
  if ('body' in rendered && (missing.length > 0 || !('body' in (await render(served))))) {
    await checkAsHelmWould(context, rendered);
    const kinds = [...new Set(missing.map(describeApi))].join(' and ');
    return { awaited: kinds || 'an API that it asks for', rendered };
  }
  const awaited = missing[0] ? describeApi(missing[0]) : lookedUp(sources, failedTemplate ?? '', earlier);
  return awaited === undefined ? undefined : { awaited, rendered: undefined };
}

/** The cluster's API versions, and each kind in them that the chart names. */
async function servedApis({ client, calls }: RequestScope, sources: readonly string[]): Promise<string[]> {
  const versions = listAt(await client.request({ ...calls, path: '/apis' }), 'groups')
    .flatMap((group) => listAt(group, 'versions'))
    .flatMap((version) => textAt(version, 'groupVersion') ?? []);
  const named = sources.flatMap((text) => [...text.matchAll(/"([\w.-]+\/v\w+)\/\w+"/g)]);
  const kinds = named.flatMap(([quoted, version = '']) =>
    versions.includes(version) ? quoted.slice(1, -1) : [],
  );
  return [...new Set([...versions, ...kinds])];
}

/** An earlier component's object that this template looks up: by its kind, and by a name that the chart or its values hold. */
function lookedUp(
  sources: ReadonlyMap<string, string>,
  template: string,
  earlier: readonly ProvidedObject[],
): string | undefined {
  const file = template.replace(/^.*charts\/[^/]+\//, '');
  const lookup = /\blookup\s+"[^"]*"\s+"(\w+)"\s+(?:"[^"]*"|[^\s(]+|\([^)]*\))\s+(?:"([^"]*)")?/g;
  const own = [...sources].filter(([path]) => path === file || path.endsWith(`/${file}`));
  const calls = own.flatMap(([, text]) => [...text.matchAll(lookup)]);
  const isNamed = (name: string): boolean => [...sources.values()].some((text) => text.includes(name));
  const found = earlier.find(({ kind, name }) =>
    calls.some(
      ([, wanted, literal]) =>
        wanted === kind && (literal === undefined ? isNamed(name) : literal === '' || literal === name),
    ),
  );
  return found && `${found.kind} ${found.name}`;
}

/** Makes the checks that Helm's dry run did not reach: unknown kinds, and objects of another owner. */
async function checkAsHelmWould(context: FailedDryRun, rendered: ReleaseRecord): Promise<void> {
  const { upgrade, history, scope, earlier } = context;
  const unserved = await removedApiFinder(scope)([rendered]);
  const unknown = unserved.find((api) => !provides(earlier, api));
  if (unknown) {
    const missing = `no matches for kind "${unknown.kind}" in version "${unknown.apiVersion}"`;
    throw releaseError(history, 'HelmFailed', missing, 'Add its CRD to an earlier component.');
  }
  if (upgrade.flags.isOn('take-ownership')) return;
  const existing = await liveOutside(scope, rendered.manifest, diffBaseOf(history)?.manifest ?? '');
  const foreign = existing.find(({ live }) => !isOwnedBy(live, history));
  if (foreign === undefined) return;
  const reason = `${foreign.identity} exists and cannot be imported into the current release: invalid ownership metadata`;
  const remedy = 'Delete it, rename it in the chart, or add --take-ownership.';
  throw releaseError(history, 'HelmFailed', reason, remedy);
}
