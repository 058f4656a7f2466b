import { BelayError } from '@belay/core';
import type { Fill } from './fill.ts';
import { fillKeyRef } from './http-step.ts';
import type { Artifact, Template } from './schema.ts';

/** The name in `from: "{{inputs.artifacts.NAME}}"`, which hands on one of the caller's own. */
export function handedOn({ from = '' }: Artifact): string | undefined {
  return /^\{\{\s*inputs\.artifacts\.([-\w]+)\s*\}\}$/.exec(from.trim())?.[1];
}

export function hasContent({ raw, http }: Artifact): boolean {
  return (raw ?? http) !== undefined;
}

/** Where an artifact's content is, with its tags filled. */
function contentOf({ raw, http, archive }: Artifact, fill: Fill): Pick<Artifact, 'raw' | 'http' | 'archive'> {
  const { usernameSecret, passwordSecret } = http?.auth?.basicAuth ?? {};
  const basicAuth = {
    usernameSecret: fillKeyRef(usernameSecret, fill),
    passwordSecret: fillKeyRef(passwordSecret, fill),
  };
  return {
    raw: raw && { data: fill(raw.data) },
    http: http && {
      url: fill(http.url),
      headers: http.headers?.map(({ name, value }) => ({ name: fill(name), value: fill(value) })),
      auth: (usernameSecret ?? passwordSecret) && { basicAuth },
    },
    archive,
  };
}

export interface Supply {
  readonly given: readonly Artifact[];
  /** The caller's own input artifacts. */
  readonly held: readonly Artifact[];
  readonly fillGiven: Fill;
  readonly fill: Fill;
}

/** An input takes the caller's artifact, else its own content. An optional one with neither is left out. */
export function inputArtifacts({ inputs }: Template, { given, held, fillGiven, fill }: Supply): Artifact[] {
  return (inputs?.artifacts ?? []).flatMap((input) => {
    const { name, path, mode, recurseMode, optional } = input;
    const argument = given.find((artifact) => artifact.name === name);
    const passed = argument?.from ? held.find((artifact) => artifact.name === handedOn(argument)) : undefined;
    const content = passed
      ? contentOf(passed, (text) => text)
      : argument && hasContent(argument)
        ? contentOf(argument, fillGiven)
        : contentOf(input, fill);
    if (content.raw ?? content.http)
      return {
        name,
        path: path && fill(path),
        mode,
        recurseMode,
        optional,
        ...content,
        archive: input.archive ?? content.archive,
      };
    if (optional) return [];
    throw new BelayError('InvalidWorkflow', `inputs.artifacts.${name} was not supplied`);
  });
}

/** The artifact that holds a resource template's manifest: one of its inputs, or one written in place. */
export function manifestArtifact(
  { resource }: Template,
  inputs: readonly Artifact[],
  fill: Fill,
): Artifact | undefined {
  const named = resource?.manifestFrom?.artifact;
  if (named === undefined || hasContent(named))
    return named && { name: named.name, ...contentOf(named, fill) };
  const input = inputs.find(({ name }) => name === named.name);
  if (input === undefined)
    throw new BelayError('InvalidWorkflow', `inputs.artifacts.${named.name} was not supplied`);
  return input;
}
