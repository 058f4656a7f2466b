// Checks of artifacts: as inputs, as arguments and as outputs.
import { stringifyJson } from '@belay/core';
import { hasStore, keyOf, locationOf, storeKindOf, storeKinds } from '../artifacts/location.ts';
import type { Artifact, Location } from '../artifacts/schema.ts';
import { conflicts } from '../artifacts/uploads.ts';
import { hasContainer } from '../spec/pod.ts';
import type { Template } from '../spec/schema.ts';
import { givenFields, unsupportedFields } from '../spec/unsupported-fields.ts';
import type { Field } from './field.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkNames } from './names.ts';
import { hasTags } from './tags.ts';

/** A store that Belay refuses counts, since it has been reported already. */
export function hasLocation(artifact: Artifact): boolean {
  return storeKindOf(artifact) !== undefined || unsupportedFields.location.some((name) => name in artifact);
}

export function checkLocation(field: Field, location: Location): void {
  const { http, oss, s3, git } = location;
  field.refuseFields(location, unsupportedFields.location);
  field.at('http').refuseFields(http, unsupportedFields.http);
  field.at('oss').refuseFields(oss, unsupportedFields.oss);
  field.at('s3', 'encryptionOptions').refuseFields(s3?.encryptionOptions, unsupportedFields.encryption);
  field.checkTags(locationOf(location));
  const [kind, ...others] = storeKinds.filter((each) => location[each] !== undefined);
  if (others.length > 0)
    field.error(`has ${[kind, ...others].join(' and ')}, but an artifact is in one store`);
  if (git?.singleBranch && !git.branch) field.at('git', 'branch').error('is required with singleBranch');
  if (kind === undefined || hasStore(location)) return;
  const unused = givenFields(location[kind]).filter((name) => !['key', 'blob', 'url'].includes(name));
  if (unused.length > 0)
    field
      .at(kind)
      .warning(`does not name a whole store, so the repository's is used, and ${unused.join(', ')} is not.`);
}

interface ArtifactRules {
  readonly namesAreFilled?: boolean;
  /** The variables that the tags in an artifact's store may name, if not those of its other fields. */
  readonly knownToSource?: (artifact: Artifact) => KnownVariables;
}

/** What inputs, arguments and outputs have in common. */
export function checkArtifacts(
  field: Field,
  artifacts: readonly Artifact[] | undefined,
  { namesAreFilled = false, knownToSource = () => field.known }: ArtifactRules,
): [Field, Artifact][] {
  const items = field.items(artifacts);
  checkNames(
    items.filter(([, { name }]) => !namesAreFilled || !hasTags(name)),
    'parameter',
  );
  for (const [at, artifact] of items) {
    const { name, path, globalName, subPath, from, fromExpression, archive, archiveLogs } = artifact;
    checkLocation(at.knowing(knownToSource(artifact)), artifact);
    at.checkTags({ path, globalName, subPath, ...(namesAreFilled && { name }) });
    if ([from, fromExpression, storeKindOf(artifact)].filter(Boolean).length > 1)
      at.error('only one of from, fromExpression and a store may be given');
    if (Object.keys(archive ?? {}).length > 1)
      at.at('archive').error('only one of tar, zip and none may be given');
    if (subPath && !from && !fromExpression)
      at.at('subPath').warning('has an effect only with from or fromExpression.');
    if (archiveLogs)
      at.at('archiveLogs').warning("has no effect here. Set it in the template's archiveLocation.");
  }
  return items;
}

/** An argument, or an output of a steps or DAG template. */
export function checkSource(field: Field, artifact: Artifact): void {
  const { from, fromExpression, optional } = artifact;
  if (fromExpression) field.at('fromExpression').checkExpression(fromExpression);
  else if (from && !/^\{\{(=|.*\bartifacts\.).*\}\}$/s.test(from.trim()))
    field
      .at('from')
      .error('must be one tag that names an artifact, such as {{steps.NAME.outputs.artifacts.NAME}}');
  else if (from) field.at('from').checkTags(from);
  else if (!hasLocation(artifact) && !optional)
    field.error('needs from, fromExpression, or a store such as s3 or raw');
}

export function checkOutputArtifacts(field: Field, template: Template): void {
  const outputs = checkArtifacts(field, template.outputs?.artifacts, { namesAreFilled: true });
  checkKeysDiffer(outputs);
  for (const [at, artifact] of outputs) {
    const { path, from, fromExpression, git, raw, http, artifactory, artifactGC } = artifact;
    if (template.steps ?? template.dag) {
      checkSource(at, artifact);
      if (path) at.at('path').error('is only valid for a container or a script');
    } else if (!hasContainer(template) || template.daemon) {
      at.warning('has no effect: only a container that ends by itself gives artifacts.');
    } else if (!path || (path.split('/').includes('..') && !hasTags(path))) {
      at.at('path').error(path ? "must not have '..'" : 'is required');
    } else if (from || fromExpression) {
      at.at(from ? 'from' : 'fromExpression').warning('has no effect: the artifact is read from its path.');
    }
    if (path && (git ?? raw)) at.at(git ? 'git' : 'raw').error('is only valid for an input');
    else if (path && hasStore(artifact) && keyOf(artifact) === '')
      at.warning('has no key, so it is stored in the repository.');
    if ((http ?? artifactory) && artifactGC?.strategy?.startsWith('On'))
      at.at('artifactGC').warning('has no effect: nothing is deleted over HTTP.');
  }
}

/** Argo lets the later one overwrite the earlier, so this is no reason to refuse the workflow. */
function checkKeysDiffer(outputs: readonly [Field, Artifact][]): void {
  const byPlace = new Map<string, Artifact>();
  for (const [at, artifact] of outputs) {
    if (!artifact.path || keyOf(artifact) === '') continue;
    const place = stringifyJson(locationOf(artifact));
    const other = byPlace.get(place);
    if (other && conflicts(other, artifact))
      at.warning(
        `has the same key as '${other.name}', so the step would end as an Error. Give each its own.`,
      );
    byPlace.set(place, artifact);
  }
}
