// Drafts a plan from a helmfile.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  BelayError,
  isJsonObject,
  listAt,
  mapConcurrently,
  objectAt,
  textAt,
  textsIn,
  type JsonObject,
} from '@belay/core';
import { prepareUpgrade, scratchFolder, type HelmCluster, type ReleaseId } from '@belay/helm-recovery';
import { helmConcurrency } from '@belay/plan-components';
import { keyOf, type ComponentDraft, type PlanDraft } from '../draft.ts';
import { inOrder } from '../order.ts';
import { readCall, type ReleaseCall } from './call.ts';
import { chartOf } from './chart.ts';
import { runHelmfile, type HelmfileRequest, type HelmfileState } from './run.ts';
import { noEquivalent, settingsOf } from './settings.ts';

export async function draftFromHelmfile(cluster: HelmCluster, request: HelmfileRequest): Promise<PlanDraft> {
  await cluster.expectHelm();
  const origin = request.environment ? `${request.file} (${request.environment})` : request.file;
  const { states, calls: recorded } = await runHelmfile(request, await scratchFolder(cluster));
  const calls = recorded.map((call) => readCall(call, cluster.namespace));
  const contexts = [...new Set(calls.map(({ context }) => context ?? cluster.access.context))];
  if (!contexts.includes(cluster.access.context) && contexts.length > 0) {
    const reason = `its releases are for the context ${contexts.join(' and ')}, and not for ${cluster.access.context}`;
    throw new BelayError('Usage', reason, { object: origin, remedy: `Add --context ${contexts[0]}.` });
  }

  const warnings: string[] = [];
  const files = await mapConcurrently(states, 1, async (file) => {
    const releases = listAt(file.state, 'releases').filter(isJsonObject);
    const drafts = await mapConcurrently(releases, helmConcurrency, async (release) => {
      const id = {
        name: textAt(release, 'name') ?? '',
        namespace:
          request.namespace ??
          (textAt(file.state, 'namespace') || textAt(release, 'namespace') || cluster.namespace),
      };
      const own = textAt(release, 'kubeContext');
      const named = calls.filter((call) => keyOf(call) === keyOf(id) && (!own || call.context === own));
      const call = named.find(({ context = cluster.access.context }) => context === cluster.access.context);
      if (call && release.installed !== false) return [await draftOf(cluster, file, release, call)];
      warnings.push(`${keyOf(id)} is left out: ${whyLeftOut(release, named[0])}`);
      return [];
    });
    return withFileHooks(file, drafts.flat());
  });
  // A release comes after those of earlier files, as well as after what it needs.
  const ordered = inOrder(files.flat(), origin);
  const context = calls.some((call) => call.context !== undefined) ? cluster.access.context : undefined;
  return {
    origin,
    isDeployed: false,
    context,
    warnings,
    components: ordered.map((draft, index) => after(draft, ordered[index - 1])),
  };
}

function whyLeftOut({ installed, condition }: JsonObject, call: ReleaseCall | undefined): string {
  if (installed === false) return "it has 'installed: false', and a plan never uninstalls";
  if (call) return `it is for the context ${call.context}`;
  return condition ? 'its condition is not met' : 'helmfile does not select it';
}

/** The hooks of a whole file are named once, at its first release. */
function withFileHooks({ state }: HelmfileState, drafts: readonly ComponentDraft[]): ComponentDraft[] {
  const todo = listAt(state, 'hooks').length > 0 ? [noEquivalent('hooks')] : [];
  return drafts.map((draft, index) =>
    index === 0 ? { ...draft, todo: [...new Set([...todo, ...draft.todo])] } : draft,
  );
}

/** Without `needs`, a component comes after the one above it. */
function after(draft: ComponentDraft, above: ReleaseId | undefined): ComponentDraft {
  const others = draft.needs?.filter((need) => above === undefined || keyOf(need) !== keyOf(above)) ?? [];
  return { ...draft, needs: above && others.length > 0 ? [...others, above] : undefined };
}

async function draftOf(
  cluster: HelmCluster,
  file: HelmfileState,
  release: JsonObject,
  call: ReleaseCall,
): Promise<ComponentDraft> {
  const { name, namespace } = call;
  const { settings, todo } = settingsOf(release, objectAt(file.state, 'helmDefaults') ?? {});
  const chart = await chartOf(file, release, call);
  const needs = textsIn(listAt(release, 'needs')).map((need) => {
    const [neededName = '', neededNamespace] = need.split('/').toReversed();
    return { name: neededName, namespace: neededNamespace || namespace };
  });
  return {
    name,
    namespace,
    source: chart.source,
    values: await valuesOf(cluster, call),
    integerFlags: call.valueFlags,
    settings: {
      ...settings,
      helmArgs: [...(settings.helmArgs ?? []), ...chart.helmArgs, ...call.otherFlags],
    },
    needs,
    todo: [...todo, ...call.todo, ...chart.todo],
  };
}

/** As Helm merges the files and the flags of the call. */
async function valuesOf(
  cluster: HelmCluster,
  { name, namespace, folder, valueFlags }: ReleaseCall,
): Promise<JsonObject> {
  if (valueFlags.length === 0) return {};
  const chart = await scratchFolder(cluster);
  await writeFile(join(chart, 'Chart.yaml'), '');
  return (
    await prepareUpgrade(cluster, { name, namespace, chart, folder, helmArgs: valueFlags })
  ).givenValues();
}
