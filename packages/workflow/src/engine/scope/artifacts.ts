// How artifacts pass from template to template. As a variable, an artifact is its JSON.
import { BelayError, hasUnknown, parseJson, stringifyJson } from '@belay/core';
import { isUnresolved, type Scope } from '@belay/expressions';
import * as z from 'zod/mini';
import { fillLocation, keyOf, locationOf, storeKindOf, within } from '../../artifacts/location.ts';
import { artifact as artifactSchema, type Artifact } from '../../artifacts/schema.ts';
import { fillOptional } from '../../spec/fill.ts';
import type { Template } from '../../spec/schema.ts';

/** Where an artifact is written: the variables there, and the input artifacts of that template. */
export interface ArtifactScope {
  readonly scope: Scope;
  readonly held: readonly Artifact[];
}

const artifactVariable = /^(?:inputs|workflow\.outputs|(?:steps|tasks)\.[^.]+\.outputs)\.artifacts\.[^.]+$/;

export function artifactValue(artifact: Artifact | undefined): string | undefined {
  return artifact && stringifyJson(artifact);
}

/** An input takes the caller's artifact, else its own. An optional one with neither is left out. */
export function inputArtifacts(
  { inputs }: Template,
  given: readonly Artifact[],
  caller: ArtifactScope,
  scope: Scope,
): Artifact[] {
  return (inputs?.artifacts ?? []).flatMap((input) => {
    const { name, mode, recurseMode } = input;
    const argument = given.find((artifact) => artifact.name === name);
    const passed =
      argument && resolve({ ...argument, optional: argument.optional || input.optional }, caller);
    const found = passed ?? resolve(input, { scope, held: [] });
    const optional = input.optional || found?.optional;
    if (found === undefined && (optional || argument?.optional)) return [];
    if (found === undefined)
      throw new BelayError('InvalidWorkflow', `inputs.artifacts.${name} was not supplied`);
    if (found.deleted) {
      const remedy = 'Resubmit the workflow, so that it is made again.';
      throw new BelayError('InvalidWorkflow', `artifactGC has deleted inputs.artifacts.${name}`, { remedy });
    }
    // Whoever stored an artifact knows how it was packed.
    const archive = (found.raw ?? found.http) ? (input.archive ?? found.archive) : found.archive;
    const path = fillOptional(input.path, (text) => scope.fill(text));
    return { name, path, mode, recurseMode, optional, ...locationOf(found), archive };
  });
}

/** Those of a steps or DAG template. */
export function outputArtifacts({ outputs }: Template, where: ArtifactScope): Artifact[] | undefined {
  const artifacts = (outputs?.artifacts ?? []).flatMap((output) => {
    const found = resolve(output, where);
    const globalName = fillOptional(output.globalName, (text) => where.scope.fill(text));
    return found ? { ...found, name: where.scope.fill(output.name), globalName } : [];
  });
  return artifacts.length > 0 ? artifacts : undefined;
}

/** Undefined if it has no location, or is optional and comes from a step that did not give it. */
function resolve(written: Artifact, where: ArtifactScope): Artifact | undefined {
  const { name, from, fromExpression, subPath, archive, optional } = written;
  const { scope } = where;
  if (!from && !fromExpression)
    return (
      storeKindOf(written) && {
        name,
        archive,
        optional,
        ...fillLocation(written, (text) => scope.fill(text)),
      }
    );
  const found = lookUp(written, where);
  if (found === undefined && !optional) {
    throw new BelayError(
      'UnresolvedTag',
      `failed to resolve ${from || fromExpression?.trim()} for the artifact '${name}'`,
      {
        remedy:
          'If its step may give none, mark this one optional. A loop gives none: store its items under keys of their own.',
      },
    );
  }
  if (found === undefined || !subPath) return found;
  const part = within(found, scope.fill(subPath, { strict: true }));
  if (!found.archive?.none && /\.(tgz|zip)$/.test(keyOf(found)))
    throw new BelayError(
      'InvalidWorkflow',
      `the artifact '${name}' has a subPath, but comes from an archive`,
      {
        remedy: 'Give the output archive.none.',
      },
    );
  return { ...found, ...part };
}

function lookUp(
  { name, from = '', fromExpression }: Artifact,
  { scope, held }: ArtifactScope,
): Artifact | undefined {
  const find = (variable: string): Artifact | undefined => {
    if (variable.startsWith('inputs.'))
      return held.find((input) => variable === `inputs.artifacts.${input.name}`);
    const value = scope.value(variable);
    return value === undefined ? undefined : z.parse(artifactSchema, parseJson(value));
  };
  // Each artifact stands for its own name here, so that no step's output can pass for a location.
  const naming = scope.mapping((variable, value) => {
    if (artifactVariable.test(variable)) return find(variable) && variable;
    // With a path, an expression would take an input artifact for a map.
    return variable.startsWith('inputs.artifacts.') ? undefined : value();
  });
  let variable: string;
  try {
    variable = fromExpression
      ? naming.evaluate(scope.fill(fromExpression))
      : naming.fill(from.trim(), { strict: true });
  } catch (error) {
    if (isUnresolved(error)) return undefined;
    throw error;
  }
  if (artifactVariable.test(variable)) return find(variable);
  // A dry run cannot tell which one it is, and reads none.
  if (hasUnknown(variable) && scope.isDryRun) return { name, raw: { data: variable } };
  throw new BelayError('InvalidWorkflow', `the source of the artifact '${name}' is not an artifact`, {
    remedy: 'Name one, such as steps.NAME.outputs.artifacts.NAME.',
  });
}
