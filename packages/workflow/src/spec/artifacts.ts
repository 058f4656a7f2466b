import { BelayError } from '@belay/core';
import { fillKeyRef, type Fill } from './fill.ts';
import type { Artifact, Template } from './schema.ts';

/** The name in `from: "{{inputs.artifacts.NAME}}"`, which forwards one of the caller's input artifacts. */
export function forwardedName({ from = '' }: Artifact): string | undefined {
  return /^\{\{\s*inputs\.artifacts\.([-\w]+)\s*\}\}$/.exec(from.trim())?.[1];
}

export function hasContent({ raw, http }: Artifact): boolean {
  return (raw ?? http) !== undefined;
}

/** Where an artifact's content is, with its tags filled. */
export function contentOf(
  { raw, http, archive }: Artifact,
  fill: Fill,
): Pick<Artifact, 'raw' | 'http' | 'archive'> {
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

export interface ArtifactSources {
  readonly given: readonly Artifact[];
  /** The caller's own input artifacts. */
  readonly held: readonly Artifact[];
  readonly fillGiven: Fill;
  readonly fill: Fill;
}

/** An input takes the caller's artifact, else its own content. An optional one with neither is left out. */
export function inputArtifacts(
  { inputs }: Template,
  { given, held, fillGiven, fill }: ArtifactSources,
): Artifact[] {
  return (inputs?.artifacts ?? []).flatMap((input) => {
    const { name, path, mode, recurseMode, optional } = input;
    const argument = given.find((artifact) => artifact.name === name);
    const passed = argument?.from
      ? held.find((artifact) => artifact.name === forwardedName(argument))
      : undefined;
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
